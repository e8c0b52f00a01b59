package topo

import (
	"math"
	"slices"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// Dims returns given with its zeroes replaced, largest first and as nearly equal
// as can be, so that the product is ranks.
func Dims(ranks int, given []int) ([]int, error) {
	if ranks < 1 {
		return nil, fault.New(fault.Arg, "a grid of %d ranks", ranks)
	}
	rest, free := ranks, 0
	for i, n := range given {
		switch {
		case n < 0:
			return nil, fault.New(fault.Dims, "dimension %d has %d ranks", i, n)
		case n == 0:
			free++
		case rest%n != 0:
			return nil, fault.New(fault.Dims, "no grid of %d ranks has the dimensions %v", ranks, given)
		default:
			rest /= n
		}
	}
	if free == 0 && rest > 1 {
		return nil, fault.New(fault.Dims, "no grid of %d ranks has the dimensions %v", ranks, given)
	}
	s := search{divisors: divisors(rest), spread: math.MaxInt}
	s.extend(nil, rest, free)
	dims := slices.Clone(given)
	for i := range dims {
		if dims[i] == 0 {
			dims[i], s.best = s.best[0], s.best[1:]
		}
	}
	return dims, nil
}

func divisors(n int) (all []int) {
	for d := 1; d*d <= n; d++ {
		if n%d == 0 {
			all = append(all, d, n/d)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// search finds the descending factors whose first and last are closest. Between two such lists it
// prefers the one whose last factors are larger.
type search struct {
	divisors, best []int
	spread         int
}

// extend tries every way to complete chosen with more factors whose product is rest.
func (s *search) extend(chosen []int, rest, more int) {
	if more == 0 {
		if len(chosen) == 0 || rest > 1 {
			return
		}
		if spread := chosen[0] - chosen[len(chosen)-1]; spread < s.spread || spread == s.spread && endsLarger(chosen, s.best) {
			s.best, s.spread = slices.Clone(chosen), spread
		}
		return
	}
	// The next factor is at least this mean, and the last at most.
	mean := math.Pow(float64(rest), 1/float64(more))
	for _, d := range s.divisors {
		first, limit := d, rest
		if len(chosen) > 0 {
			first, limit = chosen[0], min(rest, chosen[len(chosen)-1])
		}
		if d > limit || first-int(mean+1e-6) > s.spread {
			return
		}
		if rest%d == 0 && float64(d) > mean-1e-6 {
			s.extend(append(chosen, d), rest/d, more-1)
		}
	}
}

func endsLarger(a, b []int) bool {
	for i, n := range slices.Backward(a) {
		if n != b[i] {
			return n > b[i]
		}
	}
	return false
}
