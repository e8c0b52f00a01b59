package core

import (
	"cmp"
	"runtime"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
)

// Regions is one side of a v-collective. A side with a single item, such as what a gather sends, has only its Region.
// Any other has Counts for each rank, and ignores Count.
type Regions struct {
	Region
	Counts []int
	Displs []int            // in extents of Type; nil if each item follows the one before
	Types  []*datatype.Type // only in the w form, whose Displs are in bytes
}

// VectorArguments are those of a v or w collective. MPI_Reduce_scatter gives its
// counts and type in Send, even in place, and only its address in Recv.
type VectorArguments struct {
	Kind       plan.Kind
	Send, Recv Regions
	Root       int
	Op         Op
	Neighbors  bool // it is among the neighbours in the topology
	Caller     uintptr
}

// Uniform returns the arguments without their vectors, for a collective that is not a v-collective.
func (a *VectorArguments) Uniform() Arguments {
	return Arguments{Kind: a.Kind, Send: a.Send.Region, Recv: a.Recv.Region, Root: a.Root, Op: a.Op, Neighbors: a.Neighbors, Caller: a.Caller}
}

// Items checks a side, and returns the region of each rank. An error calls the side by name.
func (r *Regions) Items(name string, ranks int) ([]Region, error) {
	if len(r.Counts) != ranks || r.Displs != nil && len(r.Displs) != ranks || r.Types != nil && len(r.Types) != ranks {
		return nil, fault.New(fault.Arg, "the %s side has %d counts, and needs %d", name, len(r.Counts), ranks)
	}
	items := make([]Region, ranks)
	next := 0
	for i, count := range r.Counts {
		item, unit := Region{Addr: r.Addr, Count: count, Type: r.Type}, 1
		if r.Types != nil {
			item.Type = r.Types[i]
			if item.Type == nil && count == 0 {
				item.Type = datatype.Byte
			}
		} else if r.Type != nil {
			unit = r.Type.Extent()
		}
		if r.Displs != nil {
			next = r.Displs[i]
		}
		// A displacement from MPI_BOTTOM is an address, which is never in the first page.
		checked := item
		item.Addr += uintptr(next * unit)
		if r.Addr == 0 && r.Displs != nil && item.Addr >= 4096 {
			checked = item
		}
		if err := CheckRegion(name, checked); err != nil {
			return nil, err
		}
		items[i] = item
		next += count
	}
	return items, nil
}

//go:noinline
func (s *side) setVector(items []Region) {
	s.data = make([]buffer.Buffer, len(items))
	for i, item := range items {
		s.data[i] = item.Buffer()
	}
	s.buffer = engine.VectorItems(s.data)
}

// itemOf returns a rank's item of a side, which has either a single region or one for each rank.
func itemOf(single Region, items []Region, rank int) Region {
	if items == nil {
		return single
	}
	return items[rank]
}

// VectorCollective runs a blocking v-collective.
func (c *Comm) VectorCollective(a *VectorArguments) error {
	checker := c.p.Checker
	if a.Kind == plan.ReduceScatter && checker == nil && c.inter == nil && len(a.Send.Counts) == c.Size() {
		if done, err := c.tryReduceScatterAsUniform(a); done {
			return err
		}
	}
	var o operation
	err := c.describeVector(a, &o)
	if err == nil && checker != nil {
		err = checker.Collective(c, *a, Blocking, nil)
	}
	if err == nil {
		err = o.run()
	}
	runtime.KeepAlive(a)
	return err
}

// describeVector checks a v-collective's arguments and fills in o.
func (c *Comm) describeVector(a *VectorArguments, o *operation) error {
	if a.Neighbors || c.inter != nil {
		return c.describeNeighborOrInter(a, o)
	}
	if err := c.CheckRoot(a.Root); err != nil {
		return err
	}
	shape := c.Shape(a.Kind, a.Root, a.Send.Addr, a.Recv.Addr)
	o.on = c
	o.call = engine.Collective{Kind: a.Kind, Root: a.Root, InPlace: shape.InPlace, Caller: a.Caller}
	call, in, out := &o.call, &o.in, &o.out
	send, recv := a.Send, a.Recv
	overwrites := shape.InPlace && a.Kind.OverwritesInput()
	if overwrites {
		send.Addr = recv.Addr
		if a.Kind == plan.Alltoallv {
			send = recv
		}
		shape.Send = c.Size()
	}

	var inItems, outItems []Region
	var inErr, outErr error
	switch {
	case shape.Send == 0:
	case a.Kind == plan.Gatherv || a.Kind == plan.Allgatherv:
		inErr = in.set("send", &send, 1, false)
	default:
		inItems, inErr = send.Items("send", c.Size())
	}
	switch {
	case shape.Recv == 0 || inErr != nil:
	case a.Kind == plan.Scatterv:
		outErr = out.set("receive", &recv, 1, false)
	case a.Kind == plan.ReduceScatter:
		outErr = out.set("receive", &Regions{Region: Region{Addr: recv.Addr, Count: send.Counts[c.Rank], Type: send.Type}}, 1, false)
	default:
		outItems, outErr = recv.Items("receive", c.Size())
	}
	if err := cmp.Or(inErr, outErr); err != nil {
		return err
	}
	if a.Kind.Reduces() {
		if err := o.setOperator(a.Op, send.Type); err != nil {
			return err
		}
	}

	if shape.Send > 0 && shape.Recv > 0 && !overwrites {
		mine, theirs := itemOf(send.Region, inItems, c.Rank), itemOf(recv.Region, outItems, c.Rank)
		if a.Kind == plan.ReduceScatter {
			mine.Addr = send.Addr
			theirs = Region{Addr: recv.Addr, Count: mine.Count, Type: mine.Type}
		}
		if mine == theirs && mine.Addr != 0 && mine.Count*mine.Type.Size() > 0 {
			return aliased(mine.Addr)
		}
	}
	if inItems != nil {
		in.setVector(inItems)
	}
	if outItems != nil {
		out.setVector(outItems)
	}
	call.In, call.Out = in.buffer, out.buffer
	return nil
}
