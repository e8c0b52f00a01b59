package rma

import (
	"cmp"
	"context"
	"slices"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/window"
	"github.com/tutti-mpi/tutti/internal/transport/shm"
)

// Flavor says where a window's memory is from. The numbers are MPICH's.
type Flavor int

// The flavors.
const (
	Created Flavor = iota + 1
	Allocated
	Dynamic
	Shared
)

// Window is one rank's view of a window.
type Window struct {
	window.State
	// Comm is the window's private communicator. Its Owner is the binding's handle of the window.
	Comm   *core.Comm
	Flavor Flavor

	registry  *registry
	slot      int // the window's slot in the engine, or -1 if no rank is on another node
	targets   []target
	nodeRanks []int     // the ranks whose route is not Network, in order
	contacted []*target // the targets on the Network route that this rank has sent operations to
	block     shm.Block // holds the node's controls, the global lock, and the parts if they are allocated
	memory    []byte    // the mapping of block
	usesCMA   bool      // some target has the CMA route, so this rank needs a progress thread
	keepAlive any
	freed     bool

	lockAllNoCheck bool              // the LockAllEpoch has not taken the global lock
	startGroup     []int             // the targets of the StartEpoch
	exposing       bool              // the rank is between MPI_Win_post and MPI_Win_wait
	completes      []*engine.Request // while exposing, the receives of the origins' MPI_Win_complete
	emptyAttached  map[uintptr]int   // how many ranges of size 0 are attached at each base; the part's mutex protects it
}

// target adds to window.Target what only ordinary Go needs.
type target struct {
	*window.Target
	rank int

	// On the CMA route:
	queueOffset int    // where the queue of the target's progress thread is in the node's shared file
	queue       []byte // the mapping of that queue, once Process is set
	detaches    uint32 // the target's Detaches when Part.Attached was cached; the part's mutex protects both

	// On the Network route:
	slot        int          // the window's slot in the target's engine
	outstanding *outstanding // nil until the first operation
}

// LocalPart returns the base, size and displacement unit of the rank's own part.
func (w *Window) LocalPart() (base uintptr, size, unit int) {
	t := &w.Targets[w.Comm.Rank]
	return t.Part.Base, t.Part.Size, t.DispUnit
}

// SharedQuery returns where a rank's part is in this process, and a size of 0 if it is not mapped.
// ProcNull stands for the first rank whose part is not empty.
func (w *Window) SharedQuery(rank int) (base uintptr, size, unit int, err error) {
	if w.Flavor == Dynamic {
		return 0, 0, 0, fault.New(fault.RMAFlavor, "the window is dynamic, so has no parts to ask about")
	}
	if rank == core.ProcNull {
		rank = max(0, slices.IndexFunc(w.Targets, func(t window.Target) bool { return t.Part.Size > 0 }))
	}
	t, err := w.target(rank)
	err = cmp.Or(err, w.withEngine(func() error { return nil }))
	switch {
	case err != nil:
		return 0, 0, 0, err
	case t.Route != window.Mapped:
		return 0, 0, t.DispUnit, nil
	}
	return t.Part.Base, t.Part.Size, t.DispUnit, nil
}

func (w *Window) target(rank int) (*target, error) {
	if uint(rank) >= uint(len(w.targets)) {
		return nil, fault.New(fault.Rank, "the target is %d, and the window has ranks 0 to %d", rank, len(w.targets)-1)
	}
	return &w.targets[rank], nil
}

// enter takes the engine's lock. It fails, without the lock, if the engine has halted or the window has been freed.
func (w *Window) enter() error {
	err := w.Engine.Enter()
	if err == nil && w.freed {
		w.Engine.Unlock()
		return fault.New(fault.Win, "it has been freed")
	}
	return err
}

// withEngine runs do under the engine's lock.
func (w *Window) withEngine(do func() error) error {
	if err := w.enter(); err != nil {
		return err
	}
	defer w.Engine.Unlock()
	return do()
}

// The callers of the following hold the engine's lock.

// notify sends a rank an empty message, and does not wait for it to leave.
func (w *Window) notify(rank, tag int) {
	w.Engine.Free(w.Engine.Begin(&w.Local.Comm, &engine.Transfer{Rank: rank, Tag: tag}))
}

// receive posts a receive in the window's context.
func (w *Window) receive(into buffer.Buffer, rank, tag int, caller uintptr) *engine.Request {
	return w.Engine.Begin(&w.Local.Comm, &engine.Transfer{Mode: engine.Receive, Buffer: into, Rank: rank, Tag: tag, Caller: caller})
}

// receiveEmpty posts the receive of an empty message.
func (w *Window) receiveEmpty(rank, tag int, caller uintptr) *engine.Request {
	return w.receive(buffer.Buffer{}, rank, tag, caller)
}

// waitAll waits for requests that no other thread knows of, and frees them.
func (w *Window) waitAll(requests ...*engine.Request) error {
	w.Engine.Flush()
	for _, r := range requests {
		if err := w.Engine.Wait(context.Background(), r.Goal()); err != nil {
			return err
		}
		w.Engine.Free(r)
	}
	return nil
}

// pollIfDue makes progress in some of the calls that a program may spin on.
func (w *Window) pollIfDue() error {
	if !w.PollDue() || w.Engine.Halted() {
		return nil
	}
	return w.Engine.Progress()
}
