package coll

import "github.com/tutti-mpi/tutti/internal/rt/plan"

// Edges describes a collective in which a rank only sends to some ranks and receives from others: a
// neighborhood collective, or one across an intercommunicator.
//
// Cost: 1 round; a message for each edge.
type Edges struct {
	// Item i of Out comes from Sources[i]. A negative rank is left out.
	Sources, Targets []int
	// Each sends item i of In to Targets[i]. Otherwise all targets get item 0.
	Each bool
	// Paired says that edges come in pairs, and that what a rank sends along one
	// arrives along the other. That matters when both lead to the same rank.
	Paired bool
}

// Sends returns the number of items in In.
func (e Edges) Sends() int {
	if e.Each {
		return len(e.Targets)
	}
	return min(len(e.Targets), 1)
}

// Plan returns the rank's steps. A rank may be its own peer.
func (e Edges) Plan() *plan.Plan {
	b := newBuilder(Call{})
	for i := range e.Sources {
		if e.Paired {
			i ^= 1
		}
		if e.Sources[i] >= 0 {
			b.recv(e.Sources[i], b.out(i, 1))
		}
	}
	for i, target := range e.Targets {
		if !e.Each {
			i = 0
		}
		if target >= 0 {
			b.send(target, b.in(i, 1))
		}
	}
	return b.finish()
}

// InterReduce describes a reduction across an intercommunicator. Its ranks are those of the union of
// both groups. One rank of each group combines the other group's operands, in the usual tree, and
// sends the result to its own group.
//
// Cost: for that rank, a round for each operand; Temp holds lg+1 items of a pass.
type InterReduce struct {
	Target     int   // the rank that combines this rank's operand, or -1
	Operands   []int // the ranks whose operands this rank combines into item 0 of Out
	Recipients []int // the ranks to which it then sends that item
	Source     int   // the rank from which this rank receives item 0 of Out, or -1
	Extract    bool  // Out takes only a part of the result, as in a reduce-scatter
}

// interReducePassBytes keeps Temp within the scratch limit for groups of up to 2¹⁴ ranks. Both groups
// must use the same size of pass.
const interReducePassBytes = ScratchLimit / 16

// Plan returns the rank's steps.
func (c InterReduce) Plan() *plan.Plan {
	b := newBuilder(Call{})
	b.plan.PassBytes = interReducePassBytes
	result := b.out(0, 1)
	if c.Extract {
		result = b.temp(1)
	}
	if c.Target >= 0 {
		b.send(c.Target, b.in(0, 1))
	}
	f := b.newReducer(b.in(0, 1), result)
	var stack []plan.Span
	for i, rank := range c.Operands {
		stack = append(stack, f.recv(rank))
		b.wait()
		// Each trailing 1 in i ends a subtree, and the last operand ends them all.
		for ; len(stack) > 1 && (i&1 == 1 || rank == c.Operands[len(c.Operands)-1]); i >>= 1 {
			top := len(stack) - 2
			stack = append(stack[:top], f.combine(stack[top], stack[top+1]))
		}
	}
	if stack != nil {
		b.copy(result, stack[0])
	}
	for _, rank := range c.Recipients {
		b.send(rank, result)
	}
	if c.Source >= 0 {
		b.recv(c.Source, result)
		b.wait()
	}
	if c.Extract {
		b.add(plan.Step{Op: plan.Extract, Src: result})
	}
	return b.finish()
}
