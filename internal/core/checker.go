package core

import (
	"errors"
	"fmt"
	"hash/maphash"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tutti-mpi/tutti/internal/check"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

// Under the check setting a call branches off, as it enters, to the files named checker*.go.

// CheckDoor is what the checker needs of a door.
type CheckDoor struct {
	// Name returns the call that one of the door's Go functions is, such as "MPI_Send", or else "".
	// The checker looks for it on the stack, so that no call has to pass its name.
	Name func(function string) string
	// End prints a finding and ends the job. If it is nil the rank halts, and Finding tells why.
	End func(finding string)
	// Bytes is a type that stands for MPI_BYTE, in a door that has none.
	Bytes *datatype.Type
}

type checker struct {
	p       *Process
	door    CheckDoor
	names   sync.Map // of calls, by program counter
	places  sync.Map // in the program, by return address
	finding atomic.Pointer[error]
	seed    maphash.Seed

	// Under the engine's lock:
	open      map[*engine.Request]*watch // started, and not yet seen to be complete
	unclaimed map[*watch]bool            // the receives among those that have no note yet
	started   uint64
	sweepAt   int
	notes     map[engine.RendezvousID][]*note
	errands   []errand
	reapAt    int
	buffered  map[*engine.Request]*watch // good for those in the send buffer
	leaving   bool                       // the last session is being finalized
}

func newChecker(p *Process) *checker {
	return &checker{
		p: p, seed: maphash.MakeSeed(), open: map[*engine.Request]*watch{}, unclaimed: map[*watch]bool{},
		notes: map[engine.RendezvousID][]*note{}, buffered: map[*engine.Request]*watch{},
	}
}

// CheckFor tells the checker, if there is one, of the door. It comes before any communication.
func (p *Process) CheckFor(door CheckDoor) {
	if p.checker != nil {
		p.checker.door = door
	}
}

// Finding returns the first error that the checker has found in the program, if any.
func (p *Process) Finding() error {
	if p.checker == nil || p.checker.finding.Load() == nil {
		return nil
	}
	return *p.checker.finding.Load()
}

// found reports an error in the program, with a line for each call that has a part in it.
func (k *checker) found(what string, calls ...string) error {
	err := errors.New(strings.ReplaceAll("check: "+what+"\n"+strings.Join(calls, "\n"), "\n", "\n  "))
	if !k.finding.CompareAndSwap(nil, &err) {
		return k.p.Finding()
	}
	if k.door.End != nil {
		k.door.End(err.Error())
	}
	go k.p.Halt(err) // the caller may hold the lock
	return err
}

// callName returns the name of the call that this goroutine is in.
func (k *checker) callName() string {
	var stack [24]uintptr
	for _, pc := range stack[:runtime.Callers(2, stack[:])] {
		name, met := k.names.Load(pc)
		if !met && k.door.Name != nil {
			frame, _ := runtime.CallersFrames([]uintptr{pc}).Next()
			name = k.door.Name(frame.Function)
			k.names.Store(pc, name)
		}
		if name, _ := name.(string); name != "" {
			return name
		}
	}
	return "a call"
}

// site describes a call, as in "rank 2: MPI_Send at solver.c:88". It may ask the launcher, so it is not for under the lock.
func (k *checker) site(name string, caller uintptr) string {
	place, met := k.places.Load(caller)
	if !met {
		place = k.p.Where(caller)
		k.places.Store(caller, place)
	}
	return fmt.Sprintf("rank %d: %s at %.300s", k.p.rank, name, place)
}

func (k *checker) typeOf(r Region) *datatype.Type {
	if r.Type == k.door.Bytes {
		return datatype.Byte
	}
	return r.Type
}

func (k *checker) signature(r Region) check.Signature { return check.Of(r.Count, k.typeOf(r)) }

// title is how a finding names the communicator.
func (c *Comm) title() string {
	switch {
	case c.Context == worldContext:
		return "MPI_COMM_WORLD"
	case c.Context == selfContext:
		return "MPI_COMM_SELF"
	case c.inter != nil:
		return fmt.Sprintf("an intercommunicator of %d and %d ranks", c.Size(), len(c.Peers))
	}
	return fmt.Sprintf("a communicator of %d ranks", c.Size())
}
