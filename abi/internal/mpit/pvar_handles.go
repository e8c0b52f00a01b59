package mpit

import (
	"cmp"
	"math"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// PvarHandle is a tool's own view of a pvar, which it can start, stop and reset.
type PvarHandle struct {
	*Pvar
	handle  int
	peers   []int32 // if it is bound to a communicator
	running bool
	values  []int64 // as of the last update
	base    []int64 // the rank's counters at the last update
}

// PvarSession holds the pvar handles of one session.
type PvarSession struct {
	handle int
	pvars  map[int]*PvarHandle // by handle
}

// allHandles is MPI_T_PVAR_ALL_HANDLES.
const allHandles = 1

// update brings the values up to date. It reads the counters without the engine's lock, a word at a time.
func (v *PvarHandle) update() {
	p := process()
	if p == nil || !p.Counted() {
		return
	}
	counters := p.Engine.Profile.Counters()
	for i := range v.values {
		var now int64
		if v.ofRank != nil {
			now = v.ofRank(counters)
		} else if peer := int(v.peers[i]); peer < counters.Header().Ranks {
			now = v.ofPeer(counters.Traffic(peer))
		}
		if v.running {
			v.values[i] += now - v.base[i]
		}
		v.base[i] = now
	}
}

// PvarSessionCreate implements MPI_T_pvar_session_create.
func PvarSessionCreate() (int, error) {
	s := &PvarSession{pvars: map[int]*PvarHandle{}}
	s.handle = newHandle(s)
	return s.handle, nil
}

// SessionOf returns the session that h names.
func SessionOf(h int) (*PvarSession, error) {
	if s, err := FromHandle[PvarSession](h); err == nil {
		return s, nil
	}
	return nil, fault.ToolInvalidSession
}

// Pvar returns the session's pvar handle that h names, with its values up to date.
func (s *PvarSession) Pvar(h int) (*PvarHandle, error) {
	v := s.pvars[h]
	if v == nil {
		return nil, fault.ToolInvalidHandle
	}
	v.update()
	return v, nil
}

// PvarSessionFree implements MPI_T_pvar_session_free.
func PvarSessionFree(s *PvarSession) error {
	delete(state.objects, s.handle)
	return nil
}

// PvarHandleAlloc implements MPI_T_pvar_handle_alloc.
func PvarHandleAlloc(s *PvarSession, k *Pvar, object uintptr) (h, count int, err error) {
	v := &PvarHandle{Pvar: k, handle: nextHandle(), running: k.continuous()}
	count = 1
	if k.ofPeer != nil {
		if object == 0 {
			return 0, 0, fault.ToolInvalid
		}
		comm := handle.Comms.Lookup(program.LoadHandle(object))
		if comm == nil {
			return 0, 0, fault.ToolInvalid
		}
		v.peers = comm.Peers
		count = len(comm.Peers)
	}
	if err := startCounting(); err != nil {
		return 0, 0, err
	}
	v.values, v.base = make([]int64, count), make([]int64, count)
	s.pvars[v.handle] = v
	return v.handle, count, nil
}

// change changes one pvar handle, or all of a session's. A continuous pvar cannot be changed: alone it gives
// the error ifContinuous, and among all it is skipped.
func (s *PvarSession) change(h int, ifContinuous error, change func(*PvarHandle)) error {
	if h == allHandles {
		for h := range s.pvars {
			_ = s.change(h, nil, change)
		}
		return nil
	}
	v, err := s.Pvar(h)
	if err != nil || v.continuous() {
		return cmp.Or(err, ifContinuous)
	}
	change(v)
	return nil
}

// PvarHandleFree implements MPI_T_pvar_handle_free.
func PvarHandleFree(s *PvarSession, v *PvarHandle) error {
	delete(s.pvars, v.handle)
	return nil
}

// PvarStart implements MPI_T_pvar_start.
func PvarStart(s *PvarSession, h int) error {
	return s.change(h, fault.ToolNoStartStop, func(v *PvarHandle) { v.running = true })
}

// PvarStop implements MPI_T_pvar_stop.
func PvarStop(s *PvarSession, h int) error {
	return s.change(h, fault.ToolNoStartStop, func(v *PvarHandle) { v.running = false })
}

// PvarReset implements MPI_T_pvar_reset.
func PvarReset(s *PvarSession, h int) error {
	return s.change(h, fault.ToolNoWrite, func(v *PvarHandle) { clear(v.values) })
}

// PvarRead implements MPI_T_pvar_read.
func PvarRead(_ *PvarSession, v *PvarHandle, to uintptr) error {
	program.Declare(program.Write, to, 8*len(v.values))
	for i, value := range v.values {
		if v.timer() {
			*raw.Index[float64](to, i) = float64(value) / 1e9
		} else {
			*raw.Index[int64](to, i) = value
		}
	}
	return nil
}

// PvarReadreset implements MPI_T_pvar_readreset.
func PvarReadreset(s *PvarSession, v *PvarHandle, to uintptr) error {
	if v.continuous() {
		return fault.ToolNoWrite
	}
	defer clear(v.values)
	return PvarRead(s, v, to)
}

// PvarWrite implements MPI_T_pvar_write.
func PvarWrite(_ *PvarSession, v *PvarHandle, from uintptr) error {
	if v.continuous() {
		return fault.ToolNoWrite
	}
	program.Declare(program.Read, from, 8*len(v.values))
	for i := range v.values {
		v.values[i] = *raw.Index[int64](from, i)
		if v.timer() {
			v.values[i] = int64(math.Round(*raw.Index[float64](from, i) * 1e9))
		}
	}
	return nil
}
