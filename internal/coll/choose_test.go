package coll

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tutti-mpi/tutti/internal/rt/plan"
)

func TestAllRanksChooseOneCandidate(t *testing.T) {
	for kind := range plan.Kinds {
		for _, size := range []int{1, 2, 3, 5, 9, 17, 64, 257, 1024} {
			for class := range 65 {
				for setup := range 6 {
					c := Call{Kind: kind, Size: size, SizeClass: class, Layout: Layout{CPUs: setup & 1 * 2, Network: setup&2 != 0, SharedMemory: setup < 4}}
					chosen := Choose(c)
					if !slices.Contains(Algorithms(kind), chosen) {
						t.Fatalf("%+v: %s is not a candidate", c, chosen.Name)
					}
					// Only the root knows whether a rooted call is in place.
					c.Rank, c.InPlace = size-1, true
					if Choose(c) != chosen {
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
		if kind.IsVector() {
			continue
		}
		a := Choose(Call{Kind: kind, Size: size, SizeClass: 4})
		if b, known := boundOf(a, size); !known || b.rounds > 2*lg || b.messages > 3*lg {
			t.Errorf("%s chose %s, which costs %+v", kind, a.Name, b)
		}
	}
}

func TestLookupAcceptsOpenMPINumbers(t *testing.T) {
	for kind := range plan.Kinds {
		for i := range strings.Fields(openMPI[kind]) {
			if a, err := Lookup(kind, strconv.Itoa(i+1)); a == nil {
				t.Errorf("%v %d: %v", kind, i+1, err)
			}
		}
	}
	if a, _ := Lookup(plan.Alltoall, "3"); a != alltoallBruck {
		t.Errorf("alltoall 3 is %v", a)
	}
	if _, err := Lookup(plan.Alltoall, "9"); err == nil || !strings.Contains(err.Error(), "bruck") {
		t.Errorf("alltoall 9: %v", err)
	}
}
