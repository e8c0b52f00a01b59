package coll

import (
	"slices"
	"testing"

	"github.com/tutti-mpi/tutti/internal/plan"
)

func TestAllRanksChooseOneCandidate(t *testing.T) {
	for kind := range plan.Kinds {
		for _, size := range []int{1, 2, 3, 5, 9, 17, 64, 257, 1024} {
			for class := range 65 {
				for setup := range 4 {
					c := Call{Kind: kind, Size: size, SizeClass: class, Crowded: setup&1 != 0, Network: setup&2 != 0}
					chosen := Choose(c)
					if !slices.Contains(Algorithms(kind), chosen) {
						t.Fatalf("%+v: %s is not a candidate", c, chosen.Name)
					}
					// Only the root knows whether a rooted call is in place.
					if c.Rank, c.InPlace = size-1, true; Choose(c) != chosen {
						t.Fatalf("%+v: chose %s, and rank 0 chose %s", c, Choose(c).Name, chosen.Name)
					}
				}
			}
		}
	}
}

// The v kinds are left out: no rank knows the sizes of the items that it would relay.
func TestSmallItemsTakeLogarithmicTime(t *testing.T) {
	const size, lg = 1024, 10
	for kind := range plan.Kinds {
		if kind.Varied() {
			continue
		}
		a := Choose(Call{Kind: kind, Size: size, SizeClass: 4})
		if b, known := boundOf(a, size); !known || b.rounds > 2*lg || b.messages > 3*lg {
			t.Errorf("%s chose %s, which costs %+v", kinds[kind].name, a.Name, b)
		}
	}
}
