package rma

import (
	"cmp"
	"os"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
	"github.com/tutti-mpi/tutti/internal/transport/shm"
)

// Request is what a rank asks of a new window.
type Request struct {
	Flavor     Flavor
	Base       uintptr // of a created one
	Size, Unit int
	Apart      bool // the parts of a shared one need not be end to end
	Keep       any  // stays alive until the window is freed
	Caller     uintptr
}

// mostSize is beyond any address space, and leaves room to add up the sizes of a node.
const mostSize = 1 << 50

func (q *Request) check() error {
	switch {
	case q.Size < 0 || q.Size > mostSize && q.Flavor == Created:
		return fault.New(fault.Size, "the size is %d", q.Size)
	case q.Unit <= 0:
		return fault.New(fault.Disp, "the displacement unit is %d, and must be positive", q.Unit)
	case q.Flavor == Created && q.Base == 0 && q.Size > 0:
		return fault.New(fault.Base, "the base is null, and the size is %d", q.Size)
	}
	return nil
}

// The words that each rank tells all the others.
const (
	flavorWord = iota
	baseWord
	sizeWord
	unitWord
	apartWord
	slotWord
	deskWord
	cardWords
)

// New makes a window. It is collective, and unless a rank's own arguments are refused, fails on all or none.
func New(c *core.Comm, q Request) (*Window, error) {
	if err := cmp.Or(c.NeedIntra(), q.check()); err != nil {
		return nil, err
	}
	comm, err := c.Dup(q.Caller)
	if err != nil {
		return nil, err
	}
	w := &Window{Comm: comm, Flavor: q.Flavor, e: c.Process().Engine, host: hostOf(c.Process()), slot: -1, keep: q.Keep, empties: map[uintptr]int{}}
	w.own.Comm = engine.Comm{Context: comm.Context + 1, Rank: comm.Rank, Members: comm.Size(), Peers: comm.Peers}
	if err := w.open(&q, core.Team{Comm: comm, Caller: q.Caller}); err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

func (w *Window) open(q *Request, team core.Team) error {
	failure := w.findRoutes()
	desk, err := w.host.add(w)
	failure = cmp.Or(failure, err)
	if len(w.nearby) < len(w.targets) {
		if err := w.with(func() error { w.slot = w.e.Expose(&w.own); return nil }); err != nil {
			return err
		}
	}
	own := [cardWords]int64{
		flavorWord: int64(q.Flavor), baseWord: int64(q.Base), sizeWord: int64(min(q.Size, mostSize)), unitWord: int64(q.Unit), slotWord: int64(w.slot), deskWord: int64(desk),
	}
	if q.Apart || q.Flavor == Allocated {
		own[apartWord] = 1
	}
	cards, err := team.Combine(plan.Allgather, 0, own[:]...)
	if err != nil {
		return err
	}
	apart, err := w.readCards(cards)
	size := w.layOut(apart)
	failure = cmp.Or(failure, err)
	if failure == nil && w.Comm.Rank == w.nearby[0] {
		w.block, err = shm.Reserve(w.e.SharedFile(), size)
		failure = noMemory(size, err)
	}
	offsets, err := team.Combine(plan.Allgather, 0, int64(w.block.Offset))
	if err != nil {
		return err
	}
	if offset := int(offsets[w.nearby[0]]); failure == nil && offset != 0 {
		w.memory, err = shm.Block{Offset: offset, Size: size}.Map(w.e.SharedFile())
		failure = noMemory(size, err)
		if failure == nil {
			failure = w.with(w.place)
		}
	}
	return agree(team, failure)
}

func noMemory(size int, err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.NoMem, "cannot share %d bytes among the ranks of this node: %v", size, err)
}

// agree returns an error on all ranks if any has one. It is also what keeps an order from coming too soon.
func agree(team core.Team, failure error) error {
	var own int64
	if failure != nil {
		own = int64(team.Rank)<<8 | int64(fault.ClassOf(failure))
	}
	worst, err := team.Combine(plan.Allreduce, reduce.Max, own)
	if err = cmp.Or(failure, err); err == nil && worst[0] != 0 {
		return fault.New(fault.Class(worst[0]&255), "rank %d could not make its part of the window", worst[0]>>8)
	}
	return err
}

func (w *Window) findRoutes() (err error) {
	w.targets = make([]target, w.Comm.Size())
	for rank, peer := range w.Comm.Peers {
		t := &w.targets[rank]
		switch shares, near := w.e.Locate(peer); {
		case rank == w.Comm.Rank, shares && w.Flavor == Shared, near && w.Flavor == Allocated:
			t.route = mapped
		case w.Flavor == Shared:
			err = fault.New(fault.RMAShared, "rank %d cannot share memory with this one: use a communicator from MPI_Comm_split_type", rank)
			continue
		case near:
			t.route, w.couried = copied, true
		default:
			continue
		}
		w.nearby = append(w.nearby, rank)
	}
	return err
}

// readCards reports whether all the ranks allow their parts to lie apart.
func (w *Window) readCards(cards []int64) (apart bool, err error) {
	apart = true
	for rank := range w.targets {
		t, card := &w.targets[rank], cards[rank*cardWords:]
		t.part = rmaop.Part{Base: uintptr(card[baseWord]), Size: int(card[sizeWord]), Dynamic: w.Flavor == Dynamic}
		t.unit, t.slot, t.desk = int(card[unitWord]), int(card[slotWord]), int(card[deskWord])
		apart = apart && card[apartWord] != 0
		if Flavor(card[flavorWord]) != w.Flavor {
			err = fault.New(fault.RMAFlavor, "rank %d is making another kind of window", rank)
		}
	}
	return apart, err
}

func (w *Window) allocates() bool { return w.Flavor == Allocated || w.Flavor == Shared }

func (w *Window) controlsSize() int { return len(w.nearby) * rmaop.ControlSize(len(w.targets)) }

// layOut returns the size of the node's block, and sets the bases of the parts in it to their offsets.
// An empty part that has no place between others stays null.
func (w *Window) layOut(apart bool) int {
	size, page := w.controlsSize()+rmaop.GlobalLockSize(len(w.targets)), os.Getpagesize()
	if !w.allocates() {
		return size
	}
	for i, rank := range w.nearby {
		if i == 0 || apart {
			size = (size + page - 1) &^ (page - 1)
		}
		if part := &w.targets[rank].part; part.Size > 0 || !apart {
			part.Base, size = uintptr(size), size+part.Size
		}
	}
	return size
}

// place points the nearby parts into the block.
func (w *Window) place() error {
	start := raw.Addr(&w.memory[0])
	for i, rank := range w.nearby {
		part := &w.targets[rank].part
		part.Control = raw.Ref[rmaop.Control](start + uintptr(i*rmaop.ControlSize(len(w.targets))))
		if w.allocates() && part.Base != 0 {
			part.Base += start
		}
		if t := &w.targets[rank]; t.route == mapped && part.Size >= 8 {
			t.words = (part.Size-8)/t.unit + 1
		}
	}
	w.own.Part, w.own.RootSlot = w.targets[w.Comm.Rank].part, w.targets[0].slot
	w.own.Global = rmaop.GlobalLockAt(start+uintptr(w.controlsSize()), len(w.targets))
	if w.couried {
		w.e.OpenHatch()
	}
	return nil
}
