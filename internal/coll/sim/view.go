package sim

import (
	"fmt"
	"math/bits"

	"github.com/tutti-mpi/tutti/internal/rt/plan"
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

// view is a span of one rank's buffers.
type view struct {
	owner *rank
	span  plan.Span
	cells []cell
}

// open returns a span that lies within its buffer and is not being received.
func (r *rank) open(s plan.Span) (view, error) {
	if s.Buffer == plan.Posted {
		return r.openPost(s)
	}
	if s.Buffer > plan.Temp || s.First < 0 || s.Count < 0 || int(s.First+s.Count) > len(r.buffers[s.Buffer]) {
		return view{}, fmt.Errorf("%w: %+v is outside the rank's buffers", ErrMalformed, s)
	}
	v := view{r, s, r.buffers[s.Buffer][s.First:][:s.Count]}
	for _, c := range v.cells {
		if c.receivedIn == r.period {
			return view{}, fmt.Errorf("%w: %+v is being received", ErrInFlight, s)
		}
	}
	return v, nil
}

// checkSegment refuses a span that would not be contiguous: in a v-collective, or in one pass of a segmented plan.
func (r *rank) checkSegment(s plan.Span) error {
	if r.Kind.IsVector() && s.Buffer != plan.Temp && s.Count != 1 {
		return fmt.Errorf("%w: %+v is not one item, and items vary", ErrMalformed, s)
	}
	if r.plan.PassBytes > 0 && s.First%r.parts+s.Count > r.parts {
		return fmt.Errorf("%w: %+v reaches into a second item, in a plan with segments", ErrMalformed, s)
	}
	return nil
}

func (r *rank) read(s plan.Span) (view, error) {
	if err := r.checkSegment(s); err != nil {
		return view{}, err
	}
	return r.readItems(s)
}

func (r *rank) readItems(s plan.Span) (view, error) {
	v, err := r.open(s)
	for _, c := range v.cells {
		if c.value == (value{}) {
			return view{}, fmt.Errorf("%w in %+v", ErrUnset, s)
		}
	}
	return v, err
}

func (r *rank) write(s plan.Span) (view, error) {
	if err := r.checkSegment(s); err != nil {
		return view{}, err
	}
	if s.Buffer == plan.In || s.Buffer == plan.Posted || s.Buffer == plan.Out && r.keepsOut() {
		return view{}, fmt.Errorf("%w: %+v", ErrReadOnly, s)
	}
	v, err := r.open(s)
	for _, c := range v.cells {
		if c.sentIn == r.period {
			return view{}, fmt.Errorf("%w: %+v is being sent", ErrInFlight, s)
		}
	}
	return v, err
}

func overlap(a, b plan.Span) bool {
	return a.Buffer == b.Buffer && a.From == b.From && max(a.First, b.First) < min(a.First+a.Count, b.First+b.Count)
}

// checkSizes compares block by block, since the blocks of an item may differ by a unit.
func checkSizes(a, b view) error {
	same := a.span.Count == b.span.Count
	for i := int32(0); same && i < a.span.Count; i++ {
		same = a.owner.sizeOf(a.span, i) == b.owner.sizeOf(b.span, i)
	}
	if !same {
		return fmt.Errorf("%w: %+v on rank %d and %+v on rank %d", ErrSize, a.span, a.owner.id, b.span, b.owner.id)
	}
	return nil
}

func move(to, from view) error {
	if err := checkSizes(to, from); err != nil {
		return err
	}
	for i, c := range from.cells {
		to.cells[i].value = c.value
	}
	return nil
}
