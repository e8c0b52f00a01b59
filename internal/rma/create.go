package rma

import (
	"cmp"
	"os"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
	"github.com/tutti-mpi/tutti/internal/rt/window"
	"github.com/tutti-mpi/tutti/internal/transport/shm"
)

// Config holds one rank's arguments for a new window.
type Config struct {
	Flavor     Flavor
	Base       uintptr // for the Created flavor
	Size, Unit int
	Noncontig  bool // the parts of a Shared window need not be contiguous
	KeepAlive  any  // kept reachable until the window is freed
	Caller     uintptr
}

// maxPartSize is beyond any address space, and small enough that the sizes of a node's parts add up without overflow.
const maxPartSize = 1 << 50

func (c *Config) check() error {
	switch {
	case c.Size < 0 || c.Size > maxPartSize && c.Flavor == Created:
		return fault.New(fault.Size, "the size is %d", c.Size)
	case c.Unit <= 0:
		return fault.New(fault.Disp, "the displacement unit is %d, and must be positive", c.Unit)
	case c.Flavor == Created && c.Base == 0 && c.Size > 0:
		return fault.New(fault.Base, "the base is null, and the size is %d", c.Size)
	}
	return nil
}

// The fields of the descriptor that each rank sends to all the others.
const (
	flavorField = iota
	baseField
	sizeField
	unitField
	noncontigField
	slotField
	queueField
	descriptorFields
)

// New makes a window. It is collective. Unless a rank's own arguments are invalid, it fails on all ranks or on none.
func New(parent *core.Comm, config Config) (*Window, error) {
	if err := cmp.Or(parent.NeedIntra(), config.check()); err != nil {
		return nil, err
	}
	comm, err := parent.Dup(config.Caller)
	if err != nil {
		return nil, err
	}
	w := &Window{
		Comm: comm, Flavor: config.Flavor, registry: registryOf(comm.Process()),
		slot: -1, keepAlive: config.KeepAlive, emptyAttached: map[uintptr]int{},
	}
	w.Engine = comm.Process().Engine
	w.Local.Comm = engine.Comm{Context: comm.Context + 1, Rank: comm.Rank, Members: comm.Size(), Peers: comm.Peers}
	if err := w.open(&config, core.InternalComm{Comm: comm, Caller: config.Caller}); err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

// open exchanges the ranks' descriptors and maps the node's block. After a local failure it still takes part in the collectives.
func (w *Window) open(config *Config, team core.InternalComm) error {
	failure := w.chooseRoutes()
	queueOffset, err := w.registry.add(w)
	failure = cmp.Or(failure, err)
	if len(w.nodeRanks) < len(w.targets) {
		if err := w.enter(); err != nil {
			return err
		}
		w.slot = w.Engine.RMA.Expose(&w.Local)
		w.Engine.Unlock()
	}
	own := [descriptorFields]int64{
		flavorField: int64(config.Flavor), baseField: int64(config.Base), sizeField: int64(min(config.Size, maxPartSize)),
		unitField: int64(config.Unit), slotField: int64(w.slot), queueField: int64(queueOffset),
	}
	if config.Noncontig || config.Flavor == Allocated {
		own[noncontigField] = 1
	}
	descriptors, err := team.Combine(plan.Allgather, 0, own[:]...)
	if err != nil {
		return err
	}
	noncontig, err := w.readDescriptors(descriptors)
	failure = cmp.Or(failure, err)
	size := w.layOutBlock(noncontig)
	if failure == nil && w.Comm.Rank == w.nodeRanks[0] {
		w.block, err = shm.Reserve(w.Engine.Node.FD, size)
		failure = noMemory(size, err)
	}
	offsets, err := team.Combine(plan.Allgather, 0, int64(w.block.Offset))
	if err != nil {
		return err
	}
	if offset := int(offsets[w.nodeRanks[0]]); failure == nil && offset != 0 {
		failure = w.mapBlock(shm.Block{Offset: offset, Size: size})
	}
	return agreeOnFailure(team, failure)
}

func noMemory(size int, err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.NoMem, "cannot share %d bytes among the ranks of this node: %v", size, err)
}

// agreeOnFailure returns an error on all ranks if any has one. It is also the barrier that keeps operations from a rank that is not ready.
func agreeOnFailure(team core.InternalComm, failure error) error {
	var own int64
	if failure != nil {
		own = int64(team.Rank)<<8 | int64(fault.ClassOf(failure))
	}
	worst, err := team.Combine(plan.Allreduce, reduce.Max, own)
	err = cmp.Or(failure, err)
	if err == nil && worst[0] != 0 {
		return fault.New(fault.Class(worst[0]&255), "rank %d could not make its part of the window", worst[0]>>8)
	}
	return err
}

// chooseRoutes makes the targets, and sets the route of each.
func (w *Window) chooseRoutes() (err error) {
	w.Targets = make([]window.Target, w.Comm.Size())
	w.targets = make([]target, w.Comm.Size())
	for rank, peer := range w.Comm.Peers {
		t := &w.Targets[rank]
		w.targets[rank] = target{Target: t, rank: rank}
		switch sharesFile, usesShm := w.Engine.Node.Locate(peer); {
		case rank == w.Comm.Rank, sharesFile && w.Flavor == Shared, usesShm && w.Flavor == Allocated:
			t.Route = window.Mapped
		case w.Flavor == Shared:
			err = fault.New(fault.RMAShared, "rank %d cannot share memory with this one: use a communicator from MPI_Comm_split_type", rank)
		case usesShm:
			t.Route = window.CMA
			w.usesCMA = true
		}
		if t.Route != window.Network {
			w.nodeRanks = append(w.nodeRanks, rank)
		}
	}
	return err
}

// readDescriptors fills in the targets, and reports whether all the ranks allow the parts to be noncontiguous.
func (w *Window) readDescriptors(descriptors []int64) (noncontig bool, err error) {
	noncontig = true
	for rank := range w.targets {
		t, d := &w.targets[rank], descriptors[rank*descriptorFields:]
		t.Part = rmaop.Part{Base: uintptr(d[baseField]), Size: int(d[sizeField]), Dynamic: w.Flavor == Dynamic}
		t.DispUnit = int(d[unitField])
		if t.Route == window.Mapped && t.Part.Size >= 8 {
			t.WordDisps = (t.Part.Size-8)/t.DispUnit + 1
		}
		t.slot = int(d[slotField])
		t.queueOffset = int(d[queueField])
		noncontig = noncontig && d[noncontigField] != 0
		if Flavor(d[flavorField]) != w.Flavor {
			err = fault.New(fault.RMAFlavor, "rank %d is making another kind of window", rank)
		}
	}
	return noncontig, err
}

// A node's block of shared memory holds a rmaop.Control for each of its ranks, then the global lock, and then, if the window allocates, the parts.

func (w *Window) allocates() bool { return w.Flavor == Allocated || w.Flavor == Shared }

func (w *Window) controlsSize() int { return len(w.nodeRanks) * rmaop.ControlSize(len(w.targets)) }

// layOutBlock returns the size of the node's block, and sets the bases of the parts in it to their offsets.
// An empty part keeps a null base, unless the parts are contiguous.
func (w *Window) layOutBlock(noncontig bool) int {
	size := w.controlsSize() + rmaop.GlobalLockSize(len(w.targets))
	if !w.allocates() {
		return size
	}
	page := os.Getpagesize()
	for i, rank := range w.nodeRanks {
		if i == 0 || noncontig {
			size = (size + page - 1) &^ (page - 1)
		}
		if part := &w.Targets[rank].Part; part.Size > 0 || !noncontig {
			part.Base = uintptr(size)
			size += part.Size
		}
	}
	return size
}

// mapBlock maps the node's block, and points the parts of the node's ranks into it.
func (w *Window) mapBlock(block shm.Block) (err error) {
	w.memory, err = block.Map(w.Engine.Node.FD)
	if err != nil {
		return noMemory(block.Size, err)
	}
	if err := w.enter(); err != nil {
		return err
	}
	defer w.Engine.Unlock()
	start := raw.Addr(&w.memory[0])
	for i, rank := range w.nodeRanks {
		part := &w.Targets[rank].Part
		part.Control = raw.Ref[rmaop.Control](start + uintptr(i*rmaop.ControlSize(len(w.targets))))
		if w.allocates() && part.Base != 0 {
			part.Base += start
		}
	}
	w.Local.Part = w.Targets[w.Comm.Rank].Part
	w.Local.RootSlot = w.targets[0].slot
	w.Local.Global = rmaop.GlobalLockAt(start+uintptr(w.controlsSize()), len(w.targets))
	if w.usesCMA {
		w.Engine.RMA.OpenMailbox()
	}
	return nil
}

// CheckNoEpoch fails if the rank is in an epoch, so that the window cannot be freed yet.
func (w *Window) CheckNoEpoch() error {
	return w.withEngine(func() error { return cmp.Or(w.checkNoAccessEpoch(), w.checkNoExposureEpoch()) })
}

// Free frees the window once all its ranks have called it.
func (w *Window) Free(caller uintptr) error {
	if err := w.CheckNoEpoch(); err != nil {
		return err
	}
	if err := w.withEngine(func() error { return w.closeGlobal(caller) }); err != nil {
		return err
	}
	if err := w.Comm.Barrier(caller); err != nil {
		return err
	}
	w.close()
	return nil
}

// close releases the window's resources. No rank may access the window any more.
func (w *Window) close() {
	if err := w.enter(); err != nil {
		return // the rank has been halted, and its peers may still use the memory
	}
	w.freed = true
	if w.slot >= 0 {
		w.Engine.RMA.Withdraw(w.slot)
	}
	for _, t := range w.contacted {
		t.outstanding.collect(w.Engine)
	}
	w.Engine.Unlock()
	w.registry.remove(w)
	unmap(w.memory)
	for _, rank := range w.nodeRanks {
		unmap(w.targets[rank].queue)
	}
	if w.block.Size > 0 {
		w.block.Release(w.Engine.Node.FD)
	}
	w.Comm.Release()
}

func unmap(memory []byte) {
	if memory != nil {
		_ = unix.Munmap(memory) // a failure only wastes address space
	}
}
