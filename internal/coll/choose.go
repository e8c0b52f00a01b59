package coll

import (
	"cmp"
	"slices"
)

// Candidate is an algorithm that can make a call.
type Candidate struct {
	*Algorithm
	Estimate int // nanoseconds
}

// worthCutting is the least item that an algorithm could gain by cutting into blocks.
const worthCutting = 1 << 10

// Candidates returns the algorithms that are worth a thought, cheapest first by the model.
// It reads only what all ranks know alike: the kind, size, size class and layout.
func Candidates(c Call) (found []Candidate) {
	c.InPlace = false // which only the root of a rooted call knows
	usable := slices.DeleteFunc(slices.Clone(candidates[c.Kind]), func(a *Algorithm) bool {
		return !a.Fits(c) || c.bytes() < a.least || a.wasteful(&c)
	})
	if c.Coarse {
		usable = thriftiest(usable, &c)
	}
	for _, a := range usable {
		e := estimate{Call: &c, bytes: c.bytes()}
		a.cost(&e, a.width)
		// On few ranks, trees of several radices are one tree, and cost the same to the nanosecond.
		if !slices.ContainsFunc(found, func(f Candidate) bool { return f.Estimate == e.time }) {
			found = append(found, Candidate{a, e.time})
		}
	}
	slices.SortStableFunc(found, func(a, b Candidate) int { return cmp.Compare(a.Estimate, b.Estimate) })
	return found
}

// Choose returns the model's choice.
func Choose(c Call) *Algorithm { return Candidates(c)[0].Algorithm }

// bytes returns the size of an item that stands for its class. Sizes are often powers of two, the least of theirs.
func (c *Call) bytes() int {
	if c.Kind.IsVector() {
		return 1 << 10
	}
	return 1 << min(c.SizeClass, 32) >> 1
}
