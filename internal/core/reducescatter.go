package core

import (
	"runtime"
	"slices"

	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// maxScatterAsAllreduce is the size in bytes up to which an allreduce is quicker than a message to every rank.
const maxScatterAsAllreduce = 8 << 10

// tryReduceScatterAsUniform runs a blocking MPI_Reduce_scatter as a collective that can be tuned, if its counts are
// equal or small. All ranks decide alike, since they all have the same counts, type and operator. If done is false,
// nothing has happened.
func (c *Comm) tryReduceScatterAsUniform(a *VectorArguments) (done bool, err error) {
	counts, t := a.Send.Counts, a.Send.Type
	smallest, largest := slices.Min(counts), slices.Max(counts)
	uniform := Arguments{Kind: plan.ReduceScatterBlock, Op: a.Op, Caller: a.Caller}
	uniform.Send, uniform.Recv = Region{Addr: a.Send.Addr, Count: largest, Type: t}, Region{Addr: a.Recv.Addr, Count: counts[c.Rank], Type: t}
	switch {
	case smallest == largest:
		return true, c.Collective(&uniform)
	case smallest < 0 || largest > maxScatterAsAllreduce || t == nil || a.Op.User != nil || t.Size() != t.Extent():
		return false, nil
	}
	var before, total int
	for rank, count := range counts {
		total += count
		if rank < c.Rank {
			before = total
		}
	}
	if total*t.Size() > maxScatterAsAllreduce {
		return false, nil
	}
	own := uniform.Recv
	if err := CheckRegion("receive", own); err != nil {
		return true, err
	}
	if a.Send.Addr == own.Addr && own.Addr != 0 && own.Count > 0 {
		return true, aliased(own.Addr)
	}
	if a.Send.Addr == InPlace {
		uniform.Send.Addr = own.Addr
	}
	memory, all := buffer.Scratch(total * t.Size())
	uniform.Kind = plan.Allreduce
	uniform.Send.Count = total
	uniform.Recv = Region{Addr: all, Count: total, Type: t}
	err = c.Collective(&uniform)
	if err == nil {
		raw.Copy(own.Addr, all+uintptr(before*t.Size()), own.Count*t.Size())
	}
	runtime.KeepAlive(memory)
	return true, err
}
