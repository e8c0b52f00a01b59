package file

import (
	"cmp"
	"math"
	"slices"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Where ranks' short runs interleave, a collective goes in two phases. The file is cut into windows, which
// are dealt out to the aggregators in turn. One window for each of those makes a round:
//
//	window      | 0 | 1 | 2 | 3 | 4 | 5 |
//	aggregator    A   B   A   B   A   B
//	round       |   0   |   1   |   2   |
//
// Each rank first sends each aggregator a manifest of its parcels: its bytes in each of that one's windows.
// Ranks then go through the rounds that concern them, in order and with no further agreement.

// together does a collective job.
func (j *job) together(t team) (int, error) {
	choice := j.hints.choice[truth(j.Write)]
	// A run longer than a window gains nothing from a detour, and an atomic access must stay in one piece.
	willing := j.rising && !j.atomic && j.f.regular && t.Size() > 1 &&
		(choice == always || choice == automatic && j.view.grain(j.stretch) <= j.hints.window)
	if t.Background && !willing && j.Write {
		_, _ = j.alone() // while the program computes; the job keeps its outcome
	}
	var own stretch
	j.begin()
	if willing && !j.over {
		own = j.stretch
	}
	spans, all, err := j.survey(t, own.n > 0)
	if err != nil {
		return j.bytes, err
	}
	if j.Write && t.Rank == 0 {
		j.f.reserve(all.lo, all.hi, all.n)
	}
	if interleave(spans, choice == always) {
		moved, err := j.exchange(t, own)
		if own.n > 0 {
			j.end(moved, err)
		} else {
			_, _ = j.alone()
			j.fail(err)
		}
	}
	_, err = j.alone()
	if err = t.agree(err); err != nil && own.n > 0 {
		return 0, err // what became of its parcels is not known
	}
	return j.bytes, err
}

// survey returns the spans in the file of the ranks that are willing to go in two phases, and what all ranks' jobs come to.
func (j *job) survey(t team, willing bool) (spans [][2]int, all stretch, err error) {
	rows, err := t.gather(j.err, int64(j.lo), int64(j.hi), int64(j.n), int64(truth(willing)))
	all.lo = math.MaxInt
	for _, row := range rows {
		lo, hi, n := int(row[0]), int(row[1]), int(row[2])
		if n > 0 {
			all.lo, all.hi, all.n = min(all.lo, lo), max(all.hi, hi), all.n+n
		}
		if row[3] != 0 {
			spans = append(spans, [2]int{lo, hi})
		}
	}
	return spans, all, err
}

// interleave reports whether any two spans overlap or, if forced, whether there is any.
func interleave(spans [][2]int, forced bool) bool {
	slices.SortFunc(spans, func(a, b [2]int) int { return cmp.Compare(a[0], b[0]) })
	for i := range spans {
		if forced || i > 0 && spans[i][0] < spans[i-1][1] {
			return true
		}
	}
	return false
}

// roundOf returns the round in which an offset in the file is dealt with, and by which rank.
func (h *hints) roundOf(offset int) (round, aggregator int) {
	window := offset / h.window
	return window / h.aggregators, h.byTurn[window%h.aggregators]
}

// exchange moves own in two phases, and plays the rank's part as an aggregator. It goes on
// to the end after the file has failed, since other ranks wait for it.
func (j *job) exchange(t team, own stretch) (moved int, failure error) {
	if !j.Write && own.n > 0 {
		var size int
		size, failure = j.f.Size()
		own.n = j.view.below(size, own.position, own.n)
	}
	parcels := slices.Collect(j.view.byWindow(own, j.hints.window))
	orders, err := j.declare(t, parcels)
	if err != nil {
		return 0, err
	}
	parcels = slices.DeleteFunc(parcels, func(p stretch) bool {
		_, rank := j.hints.roundOf(p.lo)
		return j.atHand(t, rank)
	})
	a := aggregator{job: j, team: t, window: newScratch(), stage: newScratch(), failure: failure}
	mode := core.Receive
	if j.Write {
		mode = core.Standard
	}
	roundOf := func(offset int) int {
		round, _ := j.hints.roundOf(offset)
		return round
	}
	// The transfers of the first parcels are under way. They start a round early and
	// are awaited a round late, so an aggregator need not wait for a rank that is in a system call.
	var started []core.Request
	for len(parcels) > 0 || len(orders) > 0 {
		var round int
		switch {
		case len(parcels) == 0:
			round = roundOf(orders[0].lo)
		case len(orders) == 0:
			round = roundOf(parcels[0].lo) + 1
		default:
			round = min(roundOf(orders[0].lo), roundOf(parcels[0].lo)+1)
		}
		for _, p := range parcels[len(started):] {
			its, aggregator := j.hints.roundOf(p.lo)
			if its > round+1 {
				break
			}
			q, err := t.Begin(mode, aggregator, j.memory.Data().Part(p.position-j.position, p.n), nil)
			if err != nil {
				return 0, err
			}
			started = append(started, q)
		}
		due := leading(orders, func(o order) bool { return roundOf(o.lo) == round })
		past := leading(parcels, func(p stretch) bool { return roundOf(p.lo) < round })
		if err := cmp.Or(a.serve(orders[:due]), t.Await(started[:past]...)); err != nil {
			return 0, err
		}
		orders, parcels, started = orders[due:], parcels[past:], started[past:]
	}
	a.window.free()
	a.stage.free()
	return own.n, a.failure
}

// leading counts the items at the start that pass a test.
func leading[T any](items []T, test func(T) bool) (n int) {
	for n < len(items) && test(items[n]) {
		n++
	}
	return n
}

// declare exchanges manifests, and returns this rank's orders by window, and then by rank.
func (j *job) declare(t team, parcels []stretch) ([]order, error) {
	out, in, sizes := make([]manifest, t.Size()), make([]manifest, t.Size()), make([]int64, t.Size())
	for _, p := range parcels {
		_, rank := j.hints.roundOf(p.lo)
		out[rank] = out[rank].add(p, j.view.strides(p, p.lo))
		sizes[rank] = int64(len(out[rank]))
	}
	sizes, err := t.Combine(plan.Alltoall, 0, sizes...)
	var started []core.Request
	begin := func(mode core.Mode, rank int, m manifest) {
		if len(m) > 0 && err == nil {
			var q core.Request
			q, err = t.Begin(mode, rank, engine.Bytes(raw.Addr(&m[0]), len(m)), m)
			started = append(started, q)
		}
	}
	for rank := 0; rank < len(in) && err == nil; rank++ {
		in[rank] = make(manifest, sizes[rank])
		begin(core.Receive, rank, in[rank])
		begin(core.Standard, rank, out[rank])
	}
	if err == nil {
		err = t.Await(started...)
	}
	if err != nil {
		return nil, err
	}
	var orders []order
	for rank, m := range in {
		orders = m.read(orders, rank)
	}
	slices.SortStableFunc(orders, func(a, b order) int { return cmp.Compare(a.lo/j.hints.window, b.lo/j.hints.window) })
	return orders, nil
}
