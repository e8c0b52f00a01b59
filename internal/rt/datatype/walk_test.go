package datatype

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func appendAddresses(to []int, s Stride) []int {
	for i := range s.Size() {
		to = append(to, s.Off+i/s.Len*s.Step+i%s.Len)
	}
	return to
}

func TestStridesMatchTheTypeMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			m := drawModel(t, between(t, 0, 4))
			all := m.addresses(between(t, 1, 4))
			skip := between(t, 0, len(all))
			want := all[skip:between(t, skip, len(all))]
			var got []int
			for s := range m.Strides(0, skip, len(want)) {
				got = appendAddresses(got, s)
			}
			if !slices.Equal(got, want) {
				t.Fatalf("from byte %d the strides have %v, want %v", skip, got, want)
			}
			room := make([]Stride, between(t, 1, 4))
			for got = got[:0]; len(got) < len(want); {
				count, _ := m.FillStrides(room, 0, skip+len(got), len(want)-len(got))
				for _, s := range room[:count] {
					got = appendAddresses(got, s)
				}
			}
			if !slices.Equal(got, want) {
				t.Fatalf("from byte %d the filled strides have %v, want %v", skip, got, want)
			}
			one := m.addresses(1)
			if rising := slices.IsSorted(one) && len(slices.Compact(one)) == m.Size(); rising != (m.Order() == Increasing) {
				t.Fatalf("the order of %v is %d", m.addresses(1), m.Order())
			}
		}
	})
}
