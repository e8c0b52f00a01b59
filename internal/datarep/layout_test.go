package datarep

import (
	"slices"
	"testing"

	"github.com/tutti-mpi/tutti/internal/rt/datatype"
)

func TestLayoutScalesWhatIsCountedInElements(t *testing.T) {
	must := func(made *datatype.Type, err error) *datatype.Type {
		if err != nil {
			t.Fatal(err)
		}
		return made
	}
	// With longs of 4 bytes each type must lie as it does when it is made of ints.
	for i, build := range []func(*datatype.Type) (*datatype.Type, error){
		datatype.Dup,
		func(u *datatype.Type) (*datatype.Type, error) { return datatype.Contiguous(3, u) },
		func(u *datatype.Type) (*datatype.Type, error) { return datatype.Vector(3, 2, 5, u) },
		func(u *datatype.Type) (*datatype.Type, error) { return datatype.Hvector(3, 2, 50, u) },
		func(u *datatype.Type) (*datatype.Type, error) { return datatype.Indexed([]int{1, 2}, []int{3, 7}, u) },
		func(u *datatype.Type) (*datatype.Type, error) { return datatype.Hindexed([]int{1, 2}, []int{3, 70}, u) },
		func(u *datatype.Type) (*datatype.Type, error) { return datatype.IndexedBlock(2, []int{3, 7, 12}, u) },
		func(u *datatype.Type) (*datatype.Type, error) { return datatype.HindexedBlock(2, []int{3, 70, 120}, u) },
		func(u *datatype.Type) (*datatype.Type, error) {
			return datatype.Struct([]int{2, 1, 1}, []int{0, 20, 40}, []*datatype.Type{u, datatype.Short, datatype.UB})
		},
		func(u *datatype.Type) (*datatype.Type, error) {
			return datatype.Resized(must(datatype.Vector(2, 1, 3, u)), 4, 100)
		},
		func(u *datatype.Type) (*datatype.Type, error) {
			return datatype.Subarray([]int{4, 5}, []int{2, 3}, []int{1, 2}, datatype.OrderFortran, u)
		},
		func(u *datatype.Type) (*datatype.Type, error) {
			return datatype.Darray(4, 3, []int{6, 7}, []int{datatype.DistributeBlock, datatype.DistributeCyclic}, []int{datatype.DefaultDarg, 2}, []int{2, 2}, datatype.OrderC, u)
		},
	} {
		got, want := must(Layout(must(build(datatype.Long)), func(u *datatype.Type) (int, error) { return u.ExternalSize(), nil })), must(build(datatype.Int))
		if got.Size() != want.Size() || !slices.Equal(slices.Collect(got.Strides(0, 0, 2*got.Size())), slices.Collect(want.Strides(0, 0, 2*got.Size()))) {
			t.Errorf("type %d has size %d and extent %d, or other runs; want %d and %d", i, got.Size(), got.Extent(), want.Size(), want.Extent())
		}
	}
}
