package settings

import (
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/tutti-mpi/tutti/internal/rt/plan"
)

// withAlgorithms adds, after the other settings for ranks, one for each collective that has a choice.
func withAlgorithms(table []Setting) []Setting {
	var rows []Setting
	for kind := range plan.Kinds {
		if kind != plan.Gatherv && kind != plan.Scatterv {
			rows = append(rows, Setting{
				Name: kind.String() + "_algorithm", Scope: Ranks, Arg: "NAME", Default: "auto", noFlag: true,
				Help:  "force an algorithm for " + kind.String(),
				field: func(v *Values) any { return &v.Algorithms[kind] },
			})
		}
	}
	return slices.Insert(table, slices.IndexFunc(table, func(s Setting) bool { return s.Scope != Ranks }), rows...)
}

// Terms sums up the settings on which all the ranks of a job must agree.
func (v *Values) Terms() uint32 {
	h := fnv.New32a()
	fmt.Fprint(h, v.Transports.Has(SharedMemory), v.Tuning, v.Algorithms)
	if v.Profiled {
		fmt.Fprint(h, "profiled")
	}
	if v.Check {
		fmt.Fprint(h, "check")
	}
	return h.Sum32()
}

// SharedTerms is the same for the ranks of different jobs that are to share a communicator.
func (v *Values) SharedTerms() uint32 {
	shared := Values{Tuning: v.Tuning, Algorithms: v.Algorithms, Check: v.Check}
	return shared.Terms()
}

// OtherTerms says what is wrong when they do not.
const OtherTerms = "has another value of the transports setting, of tuning, of check, or of a forced algorithm, or only one of the two is profiled: give all the job's programs the same"
