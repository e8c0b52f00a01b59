package coll

import (
	"slices"
	"testing"

	"github.com/tutti-mpi/tutti/internal/rt/plan"
)

// scratchOf returns the most bytes that a plan's Temp takes, for items of the given size.
func scratchOf(p *plan.Plan, item int) int {
	if p.PassBytes > 0 {
		item = min(item, int(p.PassBytes))
	}
	return int(p.Temps) * item
}

func TestCandidatesKeepToTheScratchLimit(t *testing.T) {
	forEachAlgorithm(t, func(t *testing.T, kind plan.Kind, a *Algorithm) {
		for _, size := range []int{2, 3, 4, 7, 16, 33, 300} {
			for _, c := range forms(kind, a, size, size/2) {
				for _, class := range []int{10, 14, 17, 19, 21, 23, 31} {
					item, buffer := 1<<class-1, 1<<class/2 // the largest item of the class, and the smallest buffer
					if !kind.IsVector() {
						c.SizeClass = class
					}
					if kind == plan.Alltoall || kind == plan.ReduceScatterBlock {
						buffer *= size
					}
					if a.wasteful(&c) {
						continue
					}
					for c.Rank = 0; c.Rank < size; c.Rank += 1 + size/64*7 {
						if got := scratchOf(a.Plan(c), item); got > max(ScratchLimit, buffer) {
							t.Fatalf("%+v takes %d bytes", c, got)
						}
					}
				}
			}
		}
	})
}

func TestLargeElementsGetTheFewestTemporaries(t *testing.T) {
	for kind, want := range map[plan.Kind]int32{plan.Allreduce: 1, plan.Scan: 2, plan.ReduceTo: 2, plan.ReduceScatterBlock: 5} {
		c := Call{Kind: kind, Size: 16, SizeClass: 22, LargeElements: true}
		for _, a := range Candidates(c) {
			if slices.ContainsFunc(plansOf(a.Algorithm, c), func(p *plan.Plan) bool { return p.Temps > want }) {
				t.Errorf("%v: %s keeps over %d items", kind, a.Name, want)
			}
		}
	}
}
