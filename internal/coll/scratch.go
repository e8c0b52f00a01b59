package coll

import "github.com/tutti-mpi/tutti/internal/rt/plan"

// A call's Temp buffer is at most UsualScratch, or the size of its own buffer if that is more. An algorithm
// keeps to that by running in passes over its items. One that packs several items into a message cannot,
// and is no candidate when it would need more.
const (
	UsualScratch = 4 << 20
	// leastSegment is the shortest pass that keeps a network busy.
	leastSegment = 32 << 10
)

// mostScratch returns the bytes that the call's Temp buffer may have.
func (c *Call) mostScratch() int {
	buffer := c.bytes()
	if c.Kind == plan.Alltoall || c.Kind == plan.ReduceScatterBlock {
		buffer *= c.Size
	}
	return max(UsualScratch, min(buffer, leastSegment*c.Size))
}

// longestItem returns the most bytes of an item that the algorithm can work on at once, or 0 if it can work on whole items.
// All ranks get the same answer.
func (a *Algorithm) longestItem(c *Call) int {
	if a.temps == nil {
		return 0
	}
	temps := a.temps(c, a.width)
	if temps == 0 || !c.Kind.IsVector() && temps*2*c.bytes() <= c.mostScratch() {
		return 0
	}
	return max(c.mostScratch()/temps&^63, 64)
}

// wasteful reports whether the algorithm would need too much memory, or too many passes, to be a candidate.
func (a *Algorithm) wasteful(c *Call) bool {
	longest := a.longestItem(c)
	if longest == 0 {
		return false
	}
	const mostReceived = 64 << 20 // by one rank in one round, beyond which a narrower algorithm always wins
	peers := min(a.width, c.Size)
	return a.packs || longest < leastSegment || peers > 4 && peers*c.bytes() > mostReceived
}

// thriftiest returns those of the algorithms that keep the fewest items in Temp.
func thriftiest(algorithms []*Algorithm, c *Call) (found []*Algorithm) {
	least := all
	for _, a := range algorithms {
		switch temps := a.temps(c, a.width); {
		case temps < least:
			least, found = temps, []*Algorithm{a}
		case temps == least:
			found = append(found, a)
		}
	}
	return found
}

// The most items that any rank keeps in Temp, for each family of algorithms.

func treeTemps(c *Call, radix int) int { return min(c.Size, radix) }

func butterflyTemps(c *Call, _ int) int {
	temps := 1
	if c.Size != ceilPow2(c.Size) { // some ranks play two seats
		temps = 3
	}
	if c.Kind == plan.ReduceTo { // most ranks have no Out to work in
		temps++
	}
	return temps
}

func leadersTemps(_ *Call, radix int) int { return 4 + max(radix, 3) }

// relayTemps is the largest branch that a rank other than the root leads.
func relayTemps(c *Call, radix int) int {
	branch := 0
	for span := radix; span < c.Size; span *= radix {
		branch = span
	}
	return branch
}
