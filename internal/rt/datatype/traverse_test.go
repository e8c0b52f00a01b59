package datatype

import (
	"testing"

	"github.com/tutti-mpi/tutti/internal/fault"
)

func TestNestingWorksUpToItsLimit(t *testing.T) {
	if testing.Short() {
		t.Skip("takes seconds")
	}
	deep := Int
	for level := range MaxDepth {
		deep = must(Struct([]int{1, 1}, []int{0, 8 * (level + 1)}, []*Type{deep, Float}))
	}
	runs, elements := 0, 0
	for s := range deep.Strides(0, 0, deep.Size()) {
		runs += s.Count
	}
	deep.Basics(1, func(_ *Type, count int) { elements += count })
	if runs != MaxDepth+1 || elements != runs || deep.Order() != Increasing {
		t.Errorf("%d runs and %d elements, in order %d", runs, elements, deep.Order())
	}
	if _, err := Dup(deep); err == nil || fault.ClassOf(err) != fault.Type {
		t.Errorf("one level more: %v", err)
	}
}
