package bind

import (
	"math"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rma"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
)

// Under AddressSanitizer or valgrind's memcheck, each call declares the program's memory that it is
// about to use, and the checker reports any that the program does not own. See front/checkers.c.

// memoryChecker calls the front's functions for that, and is nil without a checker.
var memoryChecker Libc

// use is what a call does with memory.
type use uintptr

const (
	read use = iota
	written
)

// declare declares size bytes.
func declare(u use, addr uintptr, size int) {
	if memoryChecker != nil && size > 0 && addr != 0 {
		memoryChecker.CallBack(front.CheckAccess, addr, uintptr(size), uintptr(u))
	}
}

func addressable(addr uintptr, size int) bool {
	return memoryChecker.CallBack(front.Addressable, addr, uintptr(size)) != 0
}

// declareBuffer declares the bytes of a buffer, without its gaps. It leaves a bad argument for the call to refuse.
func declareBuffer(u use, r core.Region) {
	if memoryChecker != nil && r.Type != nil && r.Addr != handle.InPlace && (r.Addr != 0 || r.Type.TrueLB() != 0) &&
		r.Count > 0 && r.Count < math.MaxInt/8/max(r.Type.Size(), r.Type.Extent(), -r.Type.Extent(), 1) {
		declareRuns(u, r)
	}
}

func declareRuns(u use, r core.Region) {
	t := r.Type
	size, reach := r.Count*t.Size(), (r.Count-1)*t.Extent()
	low, span := r.Addr+uintptr(t.TrueLB()+min(reach, 0)), t.TrueExtent()+max(reach, -reach)
	// Most buffers lie in one block of memory, gaps and all, and one question settles those.
	if span <= 8*size && addressable(low, span) {
		declare(u, low, span)
		return
	}
	for s := range t.Strides(int(r.Addr), 0, size) {
		for i := range s.Count {
			run := uintptr(s.Off + i*s.Step)
			declare(u, run, s.Len)
			if !addressable(run, s.Len) {
				return // one report is enough
			}
		}
	}
}

// repeated returns a buffer of n blocks like r.
func repeated(r core.Region, n int) core.Region {
	r.Count *= n
	return r
}

func declareTransfer(mode core.Mode, buffer core.Region, rank int) {
	switch {
	case rank == handle.MPI_PROC_NULL:
	case mode == core.Receive:
		declareBuffer(written, buffer)
	default:
		declareBuffer(read, buffer)
	}
}

// declarePacked declares the part of a packed buffer that n bytes take, if they fit.
func declarePacked(u use, buffer uintptr, size, position, n int) {
	if position >= 0 && n <= size-position {
		declare(u, buffer+uintptr(position), n)
	}
}

func declareAccess(a *rma.Access) {
	if a.Rank == handle.MPI_PROC_NULL {
		return
	}
	if a.Op.Predefined != reduce.NoOp {
		declareBuffer(read, a.Origin)
	}
	if a.Kind == rma.CompareAndSwap {
		declareBuffer(read, core.Region{Addr: a.Compare, Count: 1, Type: a.Type})
	}
	declareBuffer(written, a.Result)
}

// declareCollective relies on the stubs, which give no datatype for a buffer that is not significant.
func (c *call) declareCollective(comm *handle.Comm, a *core.Arguments) {
	send, recv, root := a.Send, a.Recv, c.atRoot(comm, a.Root)
	switch a.Kind {
	case plan.Bcast:
		if root {
			send, recv = recv, send
		}
	case plan.Gather, plan.Allgather:
		recv = repeated(recv, peers(comm))
	case plan.Scatter:
		send = repeated(send, peers(comm))
	case plan.Alltoall:
		send, recv = repeated(send, peers(comm)), repeated(recv, peers(comm))
	case plan.ReduceTo:
		if !root {
			recv = core.Region{}
		} else if comm.Inter() {
			send = core.Region{}
		}
	case plan.ReduceScatterBlock:
		if send.Addr == handle.InPlace {
			recv = repeated(recv, members(comm))
		}
		send = repeated(send, members(comm))
	case plan.Exscan:
		if comm.Rank == 0 && send.Addr != handle.InPlace {
			recv = core.Region{}
		}
	}
	declareBuffer(read, send)
	declareBuffer(written, recv)
}

func declareVaried(comm *handle.Comm, a *core.VariedArguments) {
	send, recv := a.Send, a.Recv
	switch {
	case a.Kind == plan.ReduceScatter:
		total := sum(send.Counts)
		recv.Count = total
		if send.Addr != handle.InPlace {
			recv.Count = send.Counts[comm.Rank]
		}
		declareBuffer(read, core.Region{Addr: send.Addr, Count: total, Type: send.Type})
		declareBuffer(written, recv.Region)
	case a.Neighbors:
		targets := topologyOf(comm).Out.Ranks
		if a.Kind == plan.Allgather || a.Kind == plan.Allgatherv {
			declareBuffer(read, send.Region)
			targets = nil
		}
		declareNeighbors(read, send, targets)
		declareNeighbors(written, recv, topologyOf(comm).In.Ranks)
	default:
		declareBlocks(read, send)
		declareBlocks(written, recv)
	}
}

// declareBlocks declares one side of a v or w collective.
func declareBlocks(u use, side core.Regions) {
	if side.Addr == handle.InPlace {
		return
	}
	declareBuffer(u, side.Region)
	for i := range side.Counts {
		declareBuffer(u, block(side, i))
	}
}

func declareNeighbors(u use, side core.Regions, ranks []int) {
	for i, rank := range ranks {
		if rank != handle.MPI_PROC_NULL {
			declareBuffer(u, block(side, i))
		}
	}
}

// block returns the part of a collective's buffer that is for its ith peer.
func block(side core.Regions, i int) core.Region {
	at := func(offset, count int, t *datatype.Type) core.Region {
		return core.Region{Addr: side.Addr + uintptr(offset), Count: count, Type: t}
	}
	switch {
	case len(side.Types) > 0:
		return at(side.Displs[i], side.Counts[i], side.Types[i])
	case side.Type == nil || side.Addr == 0 && side.Type.TrueLB() == 0:
		return core.Region{}
	case len(side.Counts) > 0:
		return at(side.Displs[i]*side.Type.Extent(), side.Counts[i], side.Type)
	}
	return at(i*side.Count*side.Type.Extent(), side.Count, side.Type)
}
