package settings

import (
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/tutti-mpi/tutti/internal/rt/plan"
)

// withAlgorithms adds a setting for each collective that has a choice of algorithms, after the
// other settings for ranks.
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

// JobHash returns a hash of the settings on which all the ranks of a job must agree.
func (v *Values) JobHash() uint32 {
	h := fnv.New32a()
	fmt.Fprint(h, v.Transports.Has(SharedMemory), v.Tuning, v.Algorithms, v.Profiled, v.Check)
	return h.Sum32()
}

// ConnectHash returns a hash of the settings on which different jobs must agree to share a communicator.
func (v *Values) ConnectHash() uint32 {
	shared := Values{Tuning: v.Tuning, Algorithms: v.Algorithms, Check: v.Check}
	return shared.JobHash()
}

// HashMismatch is the end of the error message about a rank whose hash differs.
const HashMismatch = "has another value of the transports setting, of tuning, of check, or of a forced algorithm, or only one of the two is profiled: give all the job's programs the same"
