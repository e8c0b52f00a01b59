package datatype

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestStridesMatchTheTypeMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			m := drawModel(t, between(t, 0, 4))
			all := m.addresses(between(t, 1, 4))
			skip := between(t, 0, len(all))
			want := all[skip:between(t, skip, len(all))]
			var got []int
			for s := range m.Strides(0, skip, len(want)) {
				for i := range s.Size() {
					got = append(got, s.Off+i/s.Len*s.Step+i%s.Len)
				}
			}
			if !slices.Equal(got, want) {
				t.Fatalf("from byte %d the strides have %v, want %v", skip, got, want)
			}
			one := m.addresses(1)
			if rising := slices.IsSorted(one) && len(slices.Compact(one)) == m.Size(); rising != (m.Order() == Rising) {
				t.Fatalf("the order of %v is %d", m.addresses(1), m.Order())
			}
		}
	})
}

func TestStoredScalesWhatIsCountedInElements(t *testing.T) {
	must := func(made *Type, err error) *Type {
		if err != nil {
			t.Fatal(err)
		}
		return made
	}
	// With longs of 4 bytes each type must lie as it does when it is made of ints.
	for i, build := range []func(*Type) (*Type, error){
		Dup,
		func(u *Type) (*Type, error) { return Contiguous(3, u) },
		func(u *Type) (*Type, error) { return Vector(3, 2, 5, u) },
		func(u *Type) (*Type, error) { return Hvector(3, 2, 50, u) },
		func(u *Type) (*Type, error) { return Indexed([]int{1, 2}, []int{3, 7}, u) },
		func(u *Type) (*Type, error) { return Hindexed([]int{1, 2}, []int{3, 70}, u) },
		func(u *Type) (*Type, error) { return IndexedBlock(2, []int{3, 7, 12}, u) },
		func(u *Type) (*Type, error) { return HindexedBlock(2, []int{3, 70, 120}, u) },
		func(u *Type) (*Type, error) { return Struct([]int{2, 1, 1}, []int{0, 20, 40}, []*Type{u, Short, UB}) },
		func(u *Type) (*Type, error) { return Resized(must(Vector(2, 1, 3, u)), 4, 100) },
		func(u *Type) (*Type, error) { return Subarray([]int{4, 5}, []int{2, 3}, []int{1, 2}, OrderFortran, u) },
		func(u *Type) (*Type, error) {
			return Darray(4, 3, []int{6, 7}, []int{DistributeBlock, DistributeCyclic}, []int{DefaultDarg, 2}, []int{2, 2}, OrderC, u)
		},
	} {
		got, want := must(must(build(Long)).Stored(func(u *Type) (int, error) { return u.ExternalSize(), nil })), must(build(Int))
		if got.Size() != want.Size() || !slices.Equal(slices.Collect(got.Strides(0, 0, 2*got.Size())), slices.Collect(want.Strides(0, 0, 2*got.Size()))) {
			t.Errorf("type %d has size %d and extent %d, or other runs; want %d and %d", i, got.Size(), got.Extent(), want.Size(), want.Extent())
		}
	}
}
