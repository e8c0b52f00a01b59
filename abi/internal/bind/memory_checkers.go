package bind

import (
	"math"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rma"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
)

// Under AddressSanitizer or valgrind's memcheck, each call declares the buffers that it is about to use, and the
// checker reports any byte that the program does not own. This file works out which bytes those are.

// declareBuffer declares the bytes of a buffer, without its gaps. It leaves a bad argument for the call to reject.
func declareBuffer(access program.Access, r core.Region) {
	if program.HasMemoryChecker() && r.Type != nil && r.Addr != handle.InPlace && (r.Addr != 0 || r.Type.TrueLB() != 0) &&
		r.Count > 0 && r.Count < math.MaxInt/8/max(r.Type.Size(), r.Type.Extent(), -r.Type.Extent(), 1) {
		declareRuns(access, r)
	}
}

func declareRuns(access program.Access, r core.Region) {
	t := r.Type
	size := r.Count * t.Size()
	lastOffset := (r.Count - 1) * t.Extent()
	low := r.Addr + uintptr(t.TrueLB()+min(lastOffset, 0))
	span := t.TrueExtent() + max(lastOffset, -lastOffset)
	// Most buffers lie in one block of memory, with their gaps, and one check covers those.
	if span <= 8*size && program.Addressable(low, span) {
		program.Declare(access, low, span)
		return
	}
	for s := range t.Strides(int(r.Addr), 0, size) {
		for i := range s.Count {
			run := uintptr(s.Off + i*s.Step)
			program.Declare(access, run, s.Len)
			if !program.Addressable(run, s.Len) {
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
		declareBuffer(program.Write, buffer)
	default:
		declareBuffer(program.Read, buffer)
	}
}

// declarePacked declares the part of a packed buffer that n bytes take, if they fit.
func declarePacked(access program.Access, buffer uintptr, size, position, n int) {
	if position >= 0 && n <= size-position {
		program.Declare(access, buffer+uintptr(position), n)
	}
}

func declareAccess(a *rma.Access) {
	if a.Rank == handle.MPI_PROC_NULL {
		return
	}
	if a.Op.Predefined != reduce.NoOp {
		declareBuffer(program.Read, a.Origin)
	}
	if a.Kind == rma.CompareAndSwap {
		declareBuffer(program.Read, core.Region{Addr: a.Compare, Count: 1, Type: a.Type})
	}
	declareBuffer(program.Write, a.Result)
}

// declareCollective declares the buffers of a collective. The stubs give no datatype for a buffer that is not
// significant, so declareBuffer skips that.
func (c *call) declareCollective(comm *handle.Comm, a *core.Arguments) {
	send, recv := a.Send, a.Recv
	root := c.atRoot(comm, a.Root)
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
	declareBuffer(program.Read, send)
	declareBuffer(program.Write, recv)
}

func declareV(comm *handle.Comm, a *core.VectorArguments) {
	send, recv := a.Send, a.Recv
	switch {
	case a.Kind == plan.ReduceScatter:
		total := sum(send.Counts)
		recv.Count = total
		if send.Addr != handle.InPlace {
			recv.Count = send.Counts[comm.Rank]
		}
		declareBuffer(program.Read, core.Region{Addr: send.Addr, Count: total, Type: send.Type})
		declareBuffer(program.Write, recv.Region)
	case a.Neighbors:
		targets := topologyOf(comm).Out.Ranks
		if a.Kind == plan.Allgather || a.Kind == plan.Allgatherv {
			declareBuffer(program.Read, send.Region)
			targets = nil
		}
		declareNeighbors(program.Read, send, targets)
		declareNeighbors(program.Write, recv, topologyOf(comm).In.Ranks)
	default:
		declareBlocks(program.Read, send)
		declareBlocks(program.Write, recv)
	}
}

// declareBlocks declares one side of a v or w collective.
func declareBlocks(access program.Access, side core.Regions) {
	if side.Addr == handle.InPlace {
		return
	}
	declareBuffer(access, side.Region)
	for i := range side.Counts {
		declareBuffer(access, block(side, i))
	}
}

func declareNeighbors(access program.Access, side core.Regions, ranks []int) {
	for i, rank := range ranks {
		if rank != handle.MPI_PROC_NULL {
			declareBuffer(access, block(side, i))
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
