package mpit

import (
	"math"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// pvarHandle is a tool's own view of a pvar, which it can start, stop and reset.
type pvarHandle struct {
	*pvar
	peers   []int32 // if it is bound to a communicator
	running bool
	values  []int64 // as of the last update
	base    []int64 // the rank's counters at the last update
}

// pvarSession holds the pvar handles of one session, by their numbers.
type pvarSession map[int]*pvarHandle

// allHandles is MPI_T_PVAR_ALL_HANDLES.
const allHandles = 1

// update brings the values up to date. It reads the counters without the engine's lock, a word at a time.
func (v *pvarHandle) update() {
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
func PvarSessionCreate() (int, error) { return newHandle(&pvarSession{}), nil }

func sessionOf(h int) (*pvarSession, error) {
	if s, err := fromHandle[pvarSession](h); err == nil {
		return s, nil
	}
	return nil, fault.ToolInvalidSession
}

// PvarSessionFree implements MPI_T_pvar_session_free.
func PvarSessionFree(session int) error {
	_, err := sessionOf(session)
	if err == nil {
		delete(state.objects, session)
	}
	return err
}

// PvarHandleAlloc implements MPI_T_pvar_handle_alloc.
func PvarHandleAlloc(session, index int, object uintptr) (h, count int, err error) {
	s, err := sessionOf(session)
	if err != nil {
		return 0, 0, err
	}
	k, err := byIndex(catalog.pvars, index)
	if err != nil {
		return 0, 0, err
	}
	v := &pvarHandle{pvar: k, running: k.continuous()}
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
	h = nextHandle()
	(*s)[h] = v
	return h, count, nil
}

// withHandle updates a pvar handle and then calls do with it.
func withHandle(session, h int, do func(*pvarHandle) error) error {
	s, err := sessionOf(session)
	if err != nil {
		return err
	}
	v := (*s)[h]
	if v == nil {
		return fault.ToolInvalidHandle
	}
	v.update()
	return do(v)
}

// changeHandles changes one pvar handle, or all of a session's. A continuous pvar cannot be changed: alone it gives
// the error ifContinuous, and among all it is skipped.
func changeHandles(session, h int, ifContinuous error, change func(*pvarHandle)) error {
	if s, err := sessionOf(session); err == nil && h == allHandles {
		for h := range *s {
			_ = changeHandles(session, h, nil, change)
		}
		return nil
	}
	return withHandle(session, h, func(v *pvarHandle) error {
		if v.continuous() {
			return ifContinuous
		}
		change(v)
		return nil
	})
}

// PvarHandleFree implements MPI_T_pvar_handle_free.
func PvarHandleFree(session, h int) error {
	return withHandle(session, h, func(*pvarHandle) error {
		s, err := sessionOf(session)
		delete(*s, h)
		return err
	})
}

// PvarStart implements MPI_T_pvar_start.
func PvarStart(session, h int) error {
	return changeHandles(session, h, fault.ToolNoStartStop, func(v *pvarHandle) { v.running = true })
}

// PvarStop implements MPI_T_pvar_stop.
func PvarStop(session, h int) error {
	return changeHandles(session, h, fault.ToolNoStartStop, func(v *pvarHandle) { v.running = false })
}

// PvarReset implements MPI_T_pvar_reset.
func PvarReset(session, h int) error {
	return changeHandles(session, h, fault.ToolNoWrite, func(v *pvarHandle) { clear(v.values) })
}

func (v *pvarHandle) read(to uintptr) {
	program.Declare(program.Write, to, 8*len(v.values))
	for i, value := range v.values {
		if v.timer() {
			*raw.Index[float64](to, i) = float64(value) / 1e9
		} else {
			*raw.Index[int64](to, i) = value
		}
	}
}

// PvarRead implements MPI_T_pvar_read.
func PvarRead(session, h int, to uintptr) error {
	return withHandle(session, h, func(v *pvarHandle) error {
		v.read(to)
		return nil
	})
}

// PvarReadreset implements MPI_T_pvar_readreset.
func PvarReadreset(session, h int, to uintptr) error {
	return withHandle(session, h, func(v *pvarHandle) error {
		if v.continuous() {
			return fault.ToolNoWrite
		}
		v.read(to)
		clear(v.values)
		return nil
	})
}

// PvarWrite implements MPI_T_pvar_write.
func PvarWrite(session, h int, from uintptr) error {
	return withHandle(session, h, func(v *pvarHandle) error {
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
	})
}
