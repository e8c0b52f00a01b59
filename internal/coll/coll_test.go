package coll

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tutti-mpi/tutti/internal/coll/sim"
	"github.com/tutti-mpi/tutti/internal/plan"
)

// kinds lists the forms that each kind's calls take.
var kinds = [plan.Kinds]struct {
	name            string
	rooted, inPlace bool
}{
	plan.Barrier:            {"Barrier", false, false},
	plan.Bcast:              {"Bcast", true, false},
	plan.Gather:             {"Gather", true, true},
	plan.Gatherv:            {"Gatherv", true, true},
	plan.Scatter:            {"Scatter", true, true},
	plan.Scatterv:           {"Scatterv", true, true},
	plan.Allgather:          {"Allgather", false, true},
	plan.Allgatherv:         {"Allgatherv", false, true},
	plan.Alltoall:           {"Alltoall", false, false},
	plan.Alltoallv:          {"Alltoallv", false, false},
	plan.ReduceTo:           {"Reduce", true, true},
	plan.Allreduce:          {"Allreduce", false, true},
	plan.ReduceScatterBlock: {"ReduceScatterBlock", false, false},
	plan.ReduceScatter:      {"ReduceScatter", false, false},
	plan.Scan:               {"Scan", false, true},
	plan.Exscan:             {"Exscan", false, true},
}

func forEachAlgorithm(t *testing.T, test func(*testing.T, plan.Kind, *Algorithm)) {
	for kind := range plan.Kinds {
		if len(Algorithms(kind)) == 0 {
			t.Errorf("kind %d has no algorithm", kind)
		}
		for _, a := range Algorithms(kind) {
			t.Run(kinds[kind].name+"/"+a.Name, func(t *testing.T) { test(t, kind, a) })
		}
	}
}

// forms returns a kind's calls for each root, in place and not.
func forms(kind plan.Kind, size int, roots ...int) (calls []Call) {
	if !kinds[kind].rooted {
		roots = []int{0}
	}
	for _, root := range roots {
		calls = append(calls, Call{Kind: kind, Size: size, Root: root})
		if kinds[kind].inPlace {
			calls = append(calls, Call{Kind: kind, Size: size, Root: root, InPlace: true})
		}
	}
	return calls
}

func plansOf(a *Algorithm, c Call) []*plan.Plan {
	plans := make([]*plan.Plan, c.Size)
	for c.Rank = range c.Size {
		plans[c.Rank] = a.Plan(c)
	}
	return plans
}

func simulate(c Call, plans []*plan.Plan) (sim.Cost, error) {
	return sim.Run(sim.Call{Kind: c.Kind, Root: c.Root, InPlace: c.InPlace}, plans)
}

// check holds a call's plans to the simulator and to the algorithm's stated cost.
func check(t *testing.T, a *Algorithm, c Call, plans []*plan.Plan) {
	t.Helper()
	cost, err := simulate(c, plans)
	if err == nil {
		err = checkCost(a, c, cost)
	}
	if err != nil {
		t.Fatalf("%+v: %v", c, err)
	}
}

func samePlan(a, b *plan.Plan) bool {
	return a.Parts == b.Parts && a.Temps == b.Temps && slices.Equal(a.Steps, b.Steps)
}

func TestUpTo64Ranks(t *testing.T) {
	forEachAlgorithm(t, func(t *testing.T, kind plan.Kind, a *Algorithm) {
		for size := 1; size <= 64; size++ {
			var roots []int
			for root := range size {
				if size <= 17 || root <= 1 || root == size/2 || root >= size-2 {
					roots = append(roots, root)
				}
			}
			for _, c := range forms(kind, size, roots...) {
				var checked []*plan.Plan
				for i, class := range []int{0, 4, 14, 32} {
					if c.Crowded = i%2 == 1; !kind.Varied() {
						c.SizeClass = class
					}
					if plans := plansOf(a, c); !slices.EqualFunc(plans, checked, samePlan) {
						check(t, a, c, plans)
						checked = plans
					}
				}
			}
		}
	})
}

func Test1024Ranks(t *testing.T) {
	if testing.Short() {
		t.Skip("takes seconds")
	}
	forEachAlgorithm(t, func(t *testing.T, kind plan.Kind, a *Algorithm) {
		for _, c := range forms(kind, 1024, 0, 683) {
			check(t, a, c, plansOf(a, c))
		}
	})
}

// This plants faults in real plans, and also shows that they do no needless work.
func TestEveryStepIsNeeded(t *testing.T) {
	forEachAlgorithm(t, func(t *testing.T, kind plan.Kind, a *Algorithm) {
		for _, size := range []int{2, 5, 8, 11} {
			for _, c := range forms(kind, size, size/2) {
				plans := plansOf(a, c)
				for rank, p := range plans {
					steps := p.Steps
					for i, step := range steps {
						if step.Op == plan.Wait { // some only bound the data in flight
							continue
						}
						p.Steps = slices.Delete(slices.Clone(steps), i, i+1)
						if _, err := simulate(c, plans); err == nil {
							t.Fatalf("%+v passes without step %d of rank %d, %+v", c, i, rank, step)
						}
					}
					p.Steps = steps
				}
			}
		}
	})
}

func TestNamesAreUnique(t *testing.T) {
	seen := map[string]bool{}
	forEachAlgorithm(t, func(t *testing.T, kind plan.Kind, a *Algorithm) {
		name := fmt.Sprint(kind, a.Name)
		if seen[name] {
			t.Error("another candidate has this name")
		}
		seen[name] = true
	})
}
