package topo

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// minSpread tries every way to write n as a product of the given number of factors.
func minSpread(n, factors, low, high int) int {
	if factors == 1 {
		return max(high, n) - min(low, n)
	}
	best := math.MaxInt
	for d := 1; d <= n; d++ {
		if n%d == 0 {
			best = min(best, minSpread(n/d, factors-1, min(low, d), max(high, d)))
		}
	}
	return best
}

func TestDimsAreAsEqualAsCanBe(t *testing.T) {
	for n := 1; n <= 600; n++ {
		for k := 1; k <= 4; k++ {
			dims, err := Dims(n, make([]int, k))
			size, _ := Grid{Dims: dims}.Size(n)
			slices.Reverse(dims)
			if err != nil || size != n || !slices.IsSorted(dims) || dims[k-1]-dims[0] != minSpread(n, k, n, 1) {
				t.Fatalf("%d ranks in %d dimensions: %v, %v", n, k, dims, err)
			}
		}
	}
}

func TestDimsKeepWhatIsGiven(t *testing.T) {
	if dims, _ := Dims(1<<30, []int{0, 2, 0, 0}); !slices.Equal(dims, []int{1024, 2, 1024, 512}) {
		t.Error(dims)
	}
	for _, given := range [][]int{{0, 4}, {2, 2}, {-1, 0}} {
		if _, err := Dims(6, given); !errors.Is(err, fault.Dims) {
			t.Errorf("%v: %v", given, err)
		}
	}
}
