package core

import (
	"cmp"

	"github.com/tutti-mpi/tutti/internal/coll"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/group"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/topo"
)

// Neighbourhood collectives, and collectives on intercommunicators, have no choice of algorithm and no in-place form:
// each rank exchanges directly with its peers. Both kinds of arguments come here in the form of a v-collective's.

// CollectivePeers returns the ranks that this one receives from and sends to, in a neighbourhood collective or one on an
// intercommunicator. They are ranks of Whole.
func (c *Comm) CollectivePeers(kind plan.Kind, root int, neighbors bool) (e coll.Edges, err error) {
	switch kind {
	case plan.Scatter, plan.Scatterv, plan.Alltoall, plan.Alltoallv:
		e.Each = true
	}
	if neighbors {
		if c.Topology == nil {
			return e, c.Topology.Need(topo.Graph)
		}
		e.Sources, e.Targets = c.Topology.In.Ranks, c.Topology.Out.Ranks
		e.Paired = c.Topology.Kind == topo.Cart
		return e, nil
	}
	remote := group.Consecutive(c.inter.remoteAt, len(c.Peers))
	inward, outward := &e.Sources, &e.Targets // at the root
	switch kind {
	case plan.Scan, plan.Exscan:
		return e, c.NeedIntra()
	case plan.Bcast, plan.Scatter, plan.Scatterv:
		inward, outward = outward, inward
	case plan.Gather, plan.Gatherv, plan.ReduceTo:
	default:
		e.Sources, e.Targets = remote, remote
		return e, nil
	}
	switch {
	case root == Root:
		*inward = remote
	case root >= 0 && root < len(remote):
		*outward = remote[root : root+1]
	case root != ProcNull:
		err = fault.New(fault.Root, "the root is %d, which is not MPI_ROOT, MPI_PROC_NULL or a remote rank from 0 to %d", root, len(remote)-1)
	}
	return e, err
}

func (c *Comm) describeNeighborOrInter(a *VectorArguments, o *operation) error {
	o.on = c.Whole()
	o.call = engine.Collective{Kind: a.Kind, Caller: a.Caller}
	if a.Kind == plan.Barrier {
		return nil
	}
	e, err := c.CollectivePeers(a.Kind, a.Root, a.Neighbors)
	if err != nil {
		return err
	}
	if a.Kind.Reduces() {
		return c.describeInterReduction(a, e, o)
	}
	send := a.Send
	if a.Kind == plan.Bcast {
		send = a.Recv
	}
	err = cmp.Or(
		o.in.set("send", &send, e.Sends(), a.Kind == plan.Scatterv && a.Root == Root || a.Kind == plan.Alltoallv),
		o.out.set("receive", &a.Recv, len(e.Sources), a.Kind.IsVector() && a.Kind != plan.Scatterv))
	o.call.In, o.call.Out = o.in.buffer, o.out.buffer
	o.steps = e.Plan()
	return err
}

// set checks and describes the n items of one side. With vector, each has a count of its own.
func (s *side) set(name string, r *Regions, n int, vector bool) error {
	if n == 0 {
		return nil
	}
	if vector {
		items, err := r.Items(name, n)
		if err == nil {
			s.setVector(items)
		}
		return err
	}
	err := CheckRegion(name, r.Region)
	if err == nil {
		s.buffer = engine.ItemsOf(r.Region, n)
	}
	return err
}

// describeInterReduction describes a reduction on an intercommunicator. One rank reduces the other group's operands, and
// passes the result on if its whole group needs it.
func (c *Comm) describeInterReduction(a *VectorArguments, e coll.Edges, o *operation) error {
	x := coll.InterReduce{Target: -1, Source: -1}
	if e.Targets != nil {
		x.Target = e.Targets[0]
	}
	switch {
	case e.Sources == nil:
	case a.Kind == plan.ReduceTo:
		x.Operands = e.Sources
	case c.Rank == 0:
		x.Operands, x.Recipients = e.Sources, group.Consecutive(c.inter.localAt+1, c.Size()-1)
	default:
		x.Source = c.inter.localAt
	}
	x.Extract = a.Kind == plan.ReduceScatter || a.Kind == plan.ReduceScatterBlock
	o.steps = x.Plan()
	if len(o.steps.Steps) == 0 {
		return nil
	}

	send, recv, before := a.Send.Region, a.Recv.Region, 0
	switch a.Kind {
	case plan.ReduceScatterBlock:
		send.Count, before = recv.Count*c.Size(), recv.Count*c.Rank
	case plan.ReduceScatter:
		items, err := a.Send.Items("send", c.Size())
		if err != nil {
			return err
		}
		send.Count = 0
		recv.Count, recv.Type = items[c.Rank].Count, send.Type
		for rank, item := range items {
			send.Count += item.Count
			if rank < c.Rank {
				before += item.Count
			}
		}
	}
	err := cmp.Or(o.in.set("send", &Regions{Region: send}, e.Sends(), false),
		o.out.set("receive", &Regions{Region: recv}, min(len(e.Sources), 1), false))
	if err != nil {
		return err
	}
	if err := o.setOperator(a.Op, send.Type); err != nil {
		return err
	}
	o.call.Partial, o.call.ResultAt = x.Extract, before*send.Type.Size()
	o.call.In, o.call.Out = o.in.buffer, o.out.buffer
	return nil
}
