package measure

import (
	"cmp"
	"slices"
)

// Rule is a reason why one case should be no slower than another.
type Rule string

// The rules.
const (
	Cliff     Rule = "cliff"     // a smaller message against a larger
	Guideline Rule = "guideline" // an operation against one that does as much or more
	Tuner     Rule = "tuner"     // the tuner's choice against a forced algorithm
)

// supersets maps an operation to one that does all of its work and more.
var supersets = map[string]string{"reduce": "allreduce", "barrier": "allreduce", "gather": "allgather", "allgather": "alltoall"}

// breaksRule reports whether the times differ by more than the rule allows.
func (f Finding) breaksRule() bool {
	if f.Rule == Tuner { // if the tuner chose the fastest algorithm, any gap is noise
		return f.Chosen != f.Fast.Forced && f.Slow.Micros > 1.10*f.Fast.Micros
	}
	return f.Slow.Micros > 1.15*f.Fast.Micros
}

// suspects returns the pairs of figures that break a rule. Under each rule a row is
// compared only with the fastest alternative, so that one slow figure gives one suspect.
func suspects(rows []Row) (found []Finding) {
	for _, row := range rows {
		against := func(rule Rule, others ...Timed) {
			if len(others) > 0 {
				best := slices.MinFunc(others, func(a, b Timed) int { return cmp.Compare(a.Micros, b.Micros) })
				f := Finding{rule, row.Chosen, row.timed(), best}
				if f.breaksRule() {
					found = append(found, f)
				}
			}
		}
		var larger, greater []Timed
		for _, other := range rows {
			if other.Op == row.Op && other.Bytes > row.Bytes {
				larger = append(larger, other.timed())
			}
			if other.Op == supersets[row.Op] && (other.Bytes == row.Bytes || row.Bytes == 0) {
				greater = append(greater, other.timed())
			}
		}
		against(Cliff, larger...)
		against(Guideline, greater...)
		for _, f := range row.ByHand {
			against(Guideline, Timed{Case{Op: row.Op, Bytes: row.Bytes, ByHand: f.Name}, f.Micros})
		}
		if best, ok := row.Best(); ok {
			against(Tuner, Timed{Case{Op: row.Op, Bytes: row.Bytes, Forced: best.Name}, best.Micros})
		}
	}
	return found
}

func (r Row) timed() Timed { return Timed{Case{Op: r.Op, Bytes: r.Bytes}, r.Micros} }

// Best returns the fastest forced algorithm, if any was run.
func (r Row) Best() (Figure, bool) {
	if len(r.Forced) == 0 {
		return Figure{}, false
	}
	return slices.MinFunc(r.Forced, func(a, b Figure) int { return cmp.Compare(a.Micros, b.Micros) }), true
}

// confirm tests a suspect against samples that were taken in pairs, and returns it with
// their medians. Three pairs in four must agree, which noise seldom makes them do.
func confirm(f Finding, slow, fast []float64) (Finding, bool) {
	agree := 0
	for i := range slow {
		f.Slow.Micros, f.Fast.Micros = slow[i], fast[i]
		if f.breaksRule() {
			agree++
		}
	}
	f.Slow.Micros, f.Fast.Micros = median(slow), median(fast)
	return f, f.breaksRule() && 4*agree >= 3*len(slow)
}

func median(samples []float64) float64 {
	s := slices.Sorted(slices.Values(samples))
	return (s[(len(s)-1)/2] + s[len(s)/2]) / 2
}
