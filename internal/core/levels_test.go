package core

import (
	"cmp"
	"fmt"
	"math/bits"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tutti-mpi/tutti/internal/coll"
	"github.com/tutti-mpi/tutti/internal/machine"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// inServer returns the domain of a core of two packages of 64, with 16 L3 caches.
func inServer(core int) machine.Domain {
	return machine.Domain{int16(core / 64), int16(core / 32), int16(core / 8)}
}

// openOnServer starts a local job whose ranks believe that each has a CPU, in the given domain.
func openOnServer(t *testing.T, ranks int, domainOf func(rank int) machine.Domain) job {
	j, domains := openJob(t, ranks, settings.Defaults(), 5*time.Minute), make([]machine.Domain, ranks)
	for rank, c := range j {
		domains[rank] = domainOf(rank)
		c.p.domains, c.p.oneNode.CPUs, c.planner = domains, 0, nil
	}
	return j
}

// series is calls that follow one another on a communicator, each with other data.
type series []*scenario

// newSeries has a call for each count. They vary in root, in being in place, and in their operator and layout.
func newSeries(kind plan.Kind, ranks int, form Form, counts ...int) (calls series) {
	for i, count := range counts {
		s := &scenario{kind: kind, ranks: ranks, form: form, seed: uint64(i), inPlace: i%2 == 1, user: i%3 == 1}
		if kind.Rooted() {
			s.root = (i*53 + ranks - 1) % ranks
		}
		l := layoutOf(0, 1)
		if i%6 == 4 {
			l = layoutOf(1, 2)
		}
		row := make([]int, ranks)
		row[0] = count
		s.counts, s.layouts = slices.Repeat([][]int{row}, ranks), slices.Repeat([][2]layout{{l, l}}, ranks)
		calls = append(calls, s)
	}
	return calls
}

// run makes the calls with one algorithm, and checks that they did use it.
func (calls series) run(c *Comm, algorithm string) error {
	kind := calls[0].kind
	if err := c.Force(kind, algorithm); err != nil {
		return err
	}
	for i, s := range calls {
		if err := s.run(c); err != nil {
			return fmt.Errorf("%v, %s, call %d: %w", kind, algorithm, i, err)
		}
	}
	runtime.KeepAlive(calls)
	return usedAsForced(c)
}

func usedAsForced(c *Comm) error {
	for _, t := range c.tunings {
		if key := t.key; key.forced != nil && t.chosen() != key.forced {
			return fmt.Errorf("%v, %s: ran as %s", key.kind, key.forced.Name, t.chosen().Name)
		}
	}
	return nil
}

// checkBarrier fails if a rank leaves a barrier before all have entered it.
func checkBarrier(c *Comm, algorithm string, entered *atomic.Int64) error {
	err := c.Force(plan.Barrier, algorithm)
	for i := 1; i <= 10 && err == nil; i++ {
		entered.Add(1)
		err = c.Barrier(0)
		if got := entered.Load(); err == nil && got < int64(i*c.Size()) {
			return fmt.Errorf("left barrier %d after %d entries", i, got)
		}
	}
	return cmp.Or(err, usedAsForced(c))
}

// checkAlgorithms runs the algorithms whose names have a prefix, on one communicator for each rank. Results must have
// the bits of the model, which knows nothing of domains. long is the count of the longest item.
func checkAlgorithms(t *testing.T, j job, prefix string, long int) {
	for _, kind := range []plan.Kind{plan.Barrier, plan.Bcast, plan.ReduceTo, plan.Allreduce, plan.Allgather} {
		calls := newSeries(kind, len(j), Blocking, 1, 5, 700, long, 300, 0)
		if kind == plan.Allgather {
			calls = newSeries(kind, len(j), Blocking, 1, 20)
		}
		for _, a := range coll.Algorithms(kind) {
			if !strings.HasPrefix(a.Name, prefix) {
				continue
			}
			var entered atomic.Int64
			j.run(t, func(c *Comm) error {
				if kind == plan.Barrier {
					return checkBarrier(c, a.Name, &entered)
				}
				return calls.run(c, a.Name)
			})
		}
	}
}

// twoPasses is a count of doubles that no algorithm posts at once.
const twoPasses = plan.PostLimit/8 + 77

func TestLevelsOn128Ranks(t *testing.T) {
	j := openOnServer(t, 128, inServer)
	checkAlgorithms(t, j, "levels", twoPasses)

	// The model takes them up by itself, with the segments.
	calls := newSeries(plan.ReduceTo, len(j), Blocking, slices.Repeat([]int{1}, engine.InitialCalls+engine.Slack+2)...)
	j.run(t, func(c *Comm) error {
		if err := calls.run(c, ""); err != nil || c.Chosen(plan.ReduceTo, 8) == "levels-4" {
			return err
		}
		return fmt.Errorf("the model chose %s", c.Chosen(plan.ReduceTo, 8))
	})

	// The ranks of this communicator are scattered over the domains, and out of order.
	part := make(job, 43)
	j.run(t, func(world *Comm) error {
		c, err := world.Split(min(world.Rank%3, 1), world.Rank*37%128, 0)
		if err == nil && world.Rank%3 == 0 {
			part[c.Rank] = c
		}
		return err
	})
	checkAlgorithms(t, part, "levels", 2000)
}

func TestLevelsWithIrregularDomains(t *testing.T) {
	for name, c := range map[string]struct {
		ranks    int
		domainOf func(rank int) machine.Domain
	}{
		"packages in turn":      {24, func(rank int) machine.Domain { return inServer(rank%2*64 + rank/2) }},
		"unequal":               {37, func(rank int) machine.Domain { return inServer(16 * bits.Len(uint(rank))) }},
		"one rank over":         {17, inServer},
		"a domain for each one": {7, func(rank int) machine.Domain { return inServer(16 * rank) }},
	} {
		t.Run(name, func(t *testing.T) { checkAlgorithms(t, openOnServer(t, c.ranks, c.domainOf), "levels", twoPasses) })
	}
}

// The items go round the data slots several times, with two posts in a pass on some ranks.
func TestLevelsReuseTheirSegments(t *testing.T) {
	checkAlgorithms(t, openOnServer(t, 11, func(rank int) machine.Domain { return inServer(rank * 3) }), "levels", 9*twoPasses)
}

func TestLevelsWithoutBlocking(t *testing.T) {
	j := openOnServer(t, 13, func(rank int) machine.Domain { return inServer(rank * 3) })
	for _, form := range []Form{Nonblocking, Persistent} {
		for _, algorithm := range []string{"levels-4", "levels-split"} {
			calls := newSeries(plan.Allreduce, len(j), form, 3, 200)
			j.run(t, func(c *Comm) error { return calls.run(c, algorithm) })
		}
	}
}

// Of three made-up nodes, only the first and the last have several domains, which the others' ranks do not know.
func TestLevelsAsTheStageOnANode(t *testing.T) {
	nodes := slices.Concat(slices.Repeat([]int32{0}, 16), slices.Repeat([]int32{1}, 8), slices.Repeat([]int32{2}, 11))
	j := openDefault(t, len(nodes))
	for rank, c := range j {
		domains := make([]machine.Domain, len(j))
		for other, node := range nodes {
			if node == nodes[rank] {
				domains[other] = inServer(other * 5 % 3 * other)
			}
		}
		c.planner = newPlanner(coll.NewLayout(nodes))
		if nodes[rank] != 1 {
			c.planner.SetDomains(domains)
		}
	}
	checkAlgorithms(t, j, "leaders", twoPasses)
	for rank, c := range j {
		if !c.planner.NodeWithLevels {
			t.Errorf("rank %d has not learned that a node has several domains", rank)
		}
	}
}
