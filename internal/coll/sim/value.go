package sim

import (
	"fmt"
	"math/bits"
)

// value stands for one block of the input of ranks first to end-1, combined in
// the reduction tree. No other combination can be written down, so two equal
// values have the same bits whatever the operator. The zero value is unset.
type value struct{ first, end, block int32 }

func inputOf(rank, block int32) value { return value{rank, rank + 1, block} }

func (v value) String() string {
	switch v.end - v.first {
	case 0:
		return "nothing"
	case 1:
		return fmt.Sprintf("block %d of rank %d", v.block, v.first)
	}
	return fmt.Sprintf("block %d of ranks %d to %d", v.block, v.first, v.end-1)
}

// combine returns left ∘ right. The tree over a run of ranks has on its left the
// largest power of two of them that leaves some for the right.
func combine(left, right value) (value, error) {
	count := right.end - left.first
	if left.block != right.block || left.end != right.first || left.end-left.first != 1<<(bits.Len32(uint32(count-1))-1) {
		return value{}, fmt.Errorf("%w: (%v) ∘ (%v)", ErrOrder, left, right)
	}
	return value{left.first, right.end, left.block}, nil
}
