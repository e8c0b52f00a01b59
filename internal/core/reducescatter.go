package core

import (
	"runtime"
	"slices"

	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// shortScatter is the most bytes for which an allreduce is quicker than a message to every rank.
const shortScatter = 8 << 10

// scatterSimply makes a blocking MPI_Reduce_scatter as a collective that can be tuned, if its counts allow.
// Unlike those of other varied kinds they are the same on all ranks, and so are the type and the operator.
func (c *Comm) scatterSimply(a *VariedArguments) (taken bool, err error) {
	counts, t := a.Send.Counts, a.Send.Type
	least, most := slices.Min(counts), slices.Max(counts)
	alike := Arguments{Kind: plan.ReduceScatterBlock, Op: a.Op, Caller: a.Caller}
	alike.Send, alike.Recv = Region{Addr: a.Send.Addr, Count: most, Type: t}, Region{Addr: a.Recv.Addr, Count: counts[c.Rank], Type: t}
	switch {
	case least == most:
		return true, c.Collective(&alike)
	case least < 0 || most > shortScatter || t == nil || a.Op.User != nil || t.Size() != t.Extent():
		return false, nil
	}
	var before, total int
	for rank, count := range counts {
		total += count
		if rank < c.Rank {
			before = total
		}
	}
	if total*t.Size() > shortScatter {
		return false, nil
	}
	own := alike.Recv
	if err := checkRegion("receive", own); err != nil {
		return true, err
	}
	if a.Send.Addr == own.Addr && own.Addr != 0 && own.Count > 0 {
		return true, aliased(own.Addr)
	} else if a.Send.Addr == InPlace {
		alike.Send.Addr = own.Addr
	}
	memory, all := buffer.Scratch(total * t.Size())
	alike.Kind, alike.Send.Count, alike.Recv = plan.Allreduce, total, Region{Addr: all, Count: total, Type: t}
	if err = c.Collective(&alike); err == nil {
		raw.Copy(own.Addr, all+uintptr(before*t.Size()), own.Count*t.Size())
	}
	runtime.KeepAlive(memory)
	return true, err
}
