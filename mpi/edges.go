package mpi

import (
	"cmp"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
)

// describeEdges describes a neighborhood collective, or one across an intercommunicator. In those,
// what a rank sends need not be as long as what it receives.
func (c *Comm) describeEdges(k *collective, parts engine.Shape, a *core.Arguments) error {
	if k.kind == plan.Bcast {
		a.Recv = k.recv.region()
		return nil
	}
	a.Send, a.Recv = k.send.region(), k.recv.region()
	if parts.Send > 0 && parts.Recv > 0 && k.send.overlaps(k.recv) {
		return fault.New(fault.Buffer, "send and recv overlap, and this call cannot work in place")
	}
	switch k.kind {
	case plan.ReduceTo:
		return nil
	case plan.Allreduce:
		return checkLength("recv", k.recv, 1, k.send.len)
	case plan.ReduceScatterBlock:
		return checkLength("send", k.send, c.Size(), k.recv.len)
	case plan.ReduceScatter:
		return c.describeVector(k, parts, a)
	}
	return cmp.Or(
		c.checkParts("send", k.send, k.sendCounts, &a.Send, parts.Send, k.kind.SendsVector()),
		c.checkParts("recv", k.recv, k.recvCounts, &a.Recv, parts.Recv, k.kind.ReceivesVector()))
}

func checkLength(name string, b buffer, parts, length int) error {
	if b.len != parts*length {
		return wrongLength(name, b.len, parts, length)
	}
	return nil
}

// checkParts checks that b divides into the given number of parts: by counts if vector is set,
// and otherwise equally, in which case it sets r's count to one part's.
func (c *Comm) checkParts(name string, b buffer, counts []int, r *core.Region, parts int, vector bool) (err error) {
	switch {
	case parts == 0:
	case vector:
		_, err = c.checkCounts(name, b, counts, parts)
	case b.len%parts != 0:
		err = fault.New(fault.Count, "%s has %d elements, which %d ranks cannot share equally", name, b.len, parts)
	default:
		r.Count /= parts
	}
	return err
}
