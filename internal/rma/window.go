package rma

import (
	"cmp"
	"context"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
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

// Window is one rank's hold on a window.
type Window struct {
	// Comm is the window's own. Its Owner is a door's name for the window.
	Comm   *core.Comm
	Flavor Flavor

	e       *engine.Engine
	host    *host
	own     engine.Exposure
	slot    int // where that is exposed, or -1
	targets []target
	nearby  []int     // the ranks that are not far, in order
	flights []*flight // to those that are, as far as they have been used
	block   shm.Block // has the controls of the nearby ranks, the global lock, and their parts if it is allocated
	memory  []byte    // that, mapped
	couried bool      // the rank's courier serves the window
	keep    any

	epoch     epoch
	used      bool // an access has been made since the last fence
	ordered   bool // the last access was direct and ended in a fence, and no flush has followed
	locks     int  // in a locked epoch
	holdOnAll hold
	global    globalUse
	freed     bool
	calls     uint32            // direct ones that a program may spin on
	started   []int             // the targets of a started epoch
	posted    []*engine.Request // the ends of its origins' epochs, while exposing
	exposing  bool
	empties   map[uintptr]int // how often memory of no size is attached at each base, under the guard
}

// epoch is what gives a rank access.
type epoch uint8

const (
	closed    epoch = iota
	started         // to the targets that are open
	locked          // the same
	fenced          // to all, but a lock or a start may follow in place of any access
	lockedAll       // to all
)

type route uint8

const (
	far route = iota
	copied
	mapped
)

// target is how the rank reaches one part.
type target struct {
	// Its Base is in the process that has the memory. Of one that is far, only the size is known.
	part  rmaop.Part
	unit  int
	words int // the displacements at which 8 bytes are mapped
	route route
	open  bool
	hold  hold
	slot  int       // of one that is far
	desk  int       // of one that is copied: where its courier's is in the node's file
	near  *neighbor // once it has been copied
	far   *flight   // once an order has been sent
}

// Own returns the rank's own part.
func (w *Window) Own() (base uintptr, size, unit int) {
	return w.own.Part.Base, w.own.Part.Size, w.targets[w.Comm.Rank].unit
}

// Query returns where a rank's part is in this process, and a size of 0 if it is not.
// ProcNull stands for the first rank whose part is not empty.
func (w *Window) Query(rank int) (base uintptr, size, unit int, err error) {
	if w.Flavor == Dynamic {
		return 0, 0, 0, fault.New(fault.RMAFlavor, "the window is dynamic, so has no parts to ask about")
	}
	if rank == core.ProcNull {
		for rank = 0; rank < len(w.targets) && w.targets[rank].part.Size == 0; {
			rank++
		}
		rank %= len(w.targets)
	}
	t, err := w.target(rank)
	switch err = cmp.Or(err, w.usable()); {
	case err != nil:
		return 0, 0, 0, err
	case t.route != mapped:
		return 0, 0, t.unit, nil
	}
	return t.part.Base, t.part.Size, t.unit, nil
}

func (w *Window) target(rank int) (*target, error) {
	if uint(rank) >= uint(len(w.targets)) {
		return nil, fault.New(fault.Rank, "the target is %d, and the window has ranks 0 to %d", rank, len(w.targets)-1)
	}
	return &w.targets[rank], nil
}

// partOf returns the view by which a rank's part is reached. The rank's own is the one that is exposed.
func (w *Window) partOf(rank int) *rmaop.Part {
	if rank == w.Comm.Rank {
		return &w.own.Part
	}
	return &w.targets[rank].part
}

// enter takes the engine's lock, unless it fails.
func (w *Window) enter() error {
	err := w.e.Enter()
	if err == nil && w.freed {
		w.e.Unlock()
		return fault.New(fault.Win, "it has been freed")
	}
	return err
}

// with runs do under the engine's lock.
func (w *Window) with(do func() error) error {
	if err := w.enter(); err != nil {
		return err
	}
	defer w.e.Unlock()
	return do()
}

func (w *Window) usable() error { return w.with(func() error { return nil }) }

// What follows wants the engine's lock.

// tell sends a rank an empty message, and does not wait for it to go.
func (w *Window) tell(rank, tag int) {
	w.e.Free(w.e.Begin(&w.own.Comm, &engine.Transfer{Rank: rank, Tag: tag}))
}

// expect starts to receive one.
func (w *Window) expect(rank, tag int, caller uintptr) *engine.Request {
	return w.e.Begin(&w.own.Comm, &engine.Transfer{Mode: engine.Receive, Rank: rank, Tag: tag, Caller: caller})
}

// finish waits for requests that only the caller knows of, and frees them.
func (w *Window) finish(requests ...*engine.Request) error {
	w.e.Flush()
	for _, r := range requests {
		if err := w.e.Wait(context.Background(), r.Goal()); err != nil {
			return err
		}
		w.e.Free(r)
	}
	return nil
}
