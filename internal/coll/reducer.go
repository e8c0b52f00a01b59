package coll

import "github.com/tutti-mpi/tutti/internal/rt/plan"

// A reducer allocates buffers for the operands of a reduction and combines them. It reuses the Temp
// slots of consumed operands, and arranges for the result to land in place without a copy.
type reducer struct {
	b      *builder
	result plan.Span   // where the last combination must land; nothing if it may land anywhere
	items  int         // the items in an operand
	free   []plan.Span // slots that hold no operand

	first, count int // the blocks of an operand that are being combined
}

// newReducer starts a reduction in which own is this rank's operand.
func (b *builder) newReducer(own, result plan.Span) *reducer {
	f := &reducer{b: b, result: result, items: int(own.Count / b.plan.Parts), count: int(own.Count)}
	if result != nothing && result != own {
		f.free = append(f.free, result)
	}
	return f
}

// part returns the blocks of an operand that are being combined.
func (f *reducer) part(operand plan.Span) plan.Span { return blocks(operand, f.first, f.count) }

// recv starts to receive an operand, and returns the slot that will hold it.
func (f *reducer) recv(peer int) plan.Span {
	var slot plan.Span
	if last := len(f.free) - 1; last >= 0 {
		slot, f.free = f.free[last], f.free[:last]
	} else {
		slot = f.b.temp(f.items)
	}
	f.b.recv(peer, f.part(slot))
	return slot
}

// combine overwrites one of two operands with left ∘ right, and returns it.
func (f *reducer) combine(left, right plan.Span) plan.Span {
	dst, consumed := left, right
	if right == f.result || left.Buffer == plan.In {
		dst, consumed = right, left
	}
	f.b.reduce(f.part(dst), f.part(left), f.part(right))
	if consumed.Buffer == plan.Temp && consumed != f.result {
		f.free = append(f.free, consumed)
	}
	return dst
}

// combineAll combines a row of operands in the reduction order. It overwrites the slice.
func (f *reducer) combineAll(row []plan.Span) plan.Span {
	for gap := 1; gap < len(row); gap *= 2 {
		for i := 0; i+gap < len(row); i += 2 * gap {
			row[i] = f.combine(row[i], row[i+gap])
		}
	}
	return row[0]
}
