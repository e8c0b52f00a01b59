package hang

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

// Picture is all of a job's ranks, by number.
type Picture []Rank

const (
	mostLines = 20
	// fewParts is into how many lines the ranks in one call are split, to be exact about each.
	fewParts = 4
	// mostInCircle is how many ranks of a circle are named.
	mostInCircle = 8
)

// Lines returns one for each group of like ranks, or nil if no rank has said anything.
func (p Picture) Lines() (lines []string) {
	if !slices.ContainsFunc(p, func(r Rank) bool { return r.State >= Starting }) {
		return nil
	}
	var groups []group
	for _, g := range group(p).split(call) {
		groups = append(groups, g.refine(len(p))...)
	}
	var rest group
	if len(groups) > mostLines { // the odd ones out are the likeliest cause, and the crowd is where the time goes
		slices.SortStableFunc(groups, func(a, b group) int { return len(a) - len(b) })
		rest = slices.Concat(groups[mostLines-2 : len(groups)-1]...)
		groups = slices.Delete(groups, mostLines-2, len(groups)-1)
	}
	slices.SortFunc(groups, func(a, b group) int { return a[0].Number - b[0].Number })
	for _, g := range groups {
		lines = append(lines, g.line(len(p)))
	}
	if rest != nil {
		lines = append(lines, rest.ranks()+": elsewhere")
	}
	return lines
}

// Circle returns a line about ranks of which each waits for a transfer of the next, if there are such.
func (p Picture) Circle() []string {
	walked := make([]int, len(p)) // from which start, counting from 1
	for start := range p {
		var path []int
		rank := start
		for ; uint(rank) < uint(len(p)) && walked[rank] == 0 && len(p[rank].Waits) > 0; rank = p[rank].Waits[0].Peer {
			walked[rank], path = start+1, append(path, rank)
		}
		if uint(rank) >= uint(len(p)) || walked[rank] != start+1 {
			continue
		}
		var names []string
		for _, member := range append(path[slices.Index(path, rank):], rank) {
			names = append(names, strconv.Itoa(member))
		}
		if n := len(names) - 1; n > mostInCircle {
			names = slices.Replace(names, mostInCircle-2, n-1, fmt.Sprintf("(%d more)", n+1-mostInCircle))
		}
		return []string{"the waits form a circle: " + strings.Join(names, " -> ")}
	}
	return nil
}

// Sending reports whether a rank waits for a send that the program did not ask to be synchronous in this call.
func (p Picture) Sending() bool {
	return slices.ContainsFunc(p, func(r Rank) bool {
		return r.Call != "MPI_Ssend" && slices.ContainsFunc(r.Waits, func(w Wait) bool { return w.Kind == engine.AReceive })
	})
}

// Calls returns a text that is the same for pictures with the same calls at the same places.
func (p Picture) Calls() string {
	var calls []string
	for _, r := range p {
		calls = append(calls, r.Call+" "+r.Place)
	}
	slices.Sort(calls)
	return strings.Join(slices.Compact(calls), "\n")
}
