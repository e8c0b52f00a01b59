package coll

import (
	"strconv"
	"strings"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
)

// openMPI lists Open MPI's algorithms in the order of their numbers, from 1, each with the nearest of ours.
var openMPI = [plan.Kinds]string{
	plan.Barrier:            "linear=flat double_ring=flat recursive_doubling=dissemination-2 bruck=dissemination-2 two_proc=dissemination-2 tree=tree-8",
	plan.Bcast:              "basic_linear=flat chain=pipeline pipeline=pipeline split_binary_tree=tree-2 binary_tree=tree-2 binomial=tree-2 knomial=tree-4 scatter_allgather=scatter-ring scatter_allgather_ring=scatter-ring",
	plan.Gather:             "basic_linear=flat binomial=tree-2 linear_sync=flat",
	plan.Scatter:            "basic_linear=flat binomial=tree-2 linear_nb=flat",
	plan.Allgather:          "linear=flat bruck=bruck recursive_doubling=bruck ring=ring neighbor=ring two_proc=direct sparbit=bruck direct_messaging=direct",
	plan.Allgatherv:         "default=direct bruck=direct ring=ring neighbor=ring two_proc=direct sparbit=direct",
	plan.Alltoall:           "linear=direct pairwise=pairwise modified_bruck=bruck linear_sync=window-32 two_proc=direct",
	plan.Alltoallv:          "basic_linear=direct pairwise=pairwise",
	plan.ReduceTo:           "linear=flat chain=pipeline pipeline=pipeline binary=tree-2 binomial=tree-2 in-order_binary=tree-2 rabenseifner=halving knomial=tree-4",
	plan.Allreduce:          "basic_linear=flat nonoverlapping=tree-4 recursive_doubling=doubling ring=halving segmented_ring=halving rabenseifner=halving allgather_reduce=flat",
	plan.ReduceScatterBlock: "basic_linear=tree-4 recursive_doubling=direct recursive_halving=window-8 butterfly=window-8",
	plan.ReduceScatter:      "non-overlapping=direct recursive_halving=window-8 ring=pairwise butterfly=window-8",
	plan.Scan:               "linear=doubling recursive_doubling=doubling",
	plan.Exscan:             "linear=doubling recursive_doubling=doubling",
}

// Lookup returns the algorithm that a user means: by our name, or by Open MPI's number or
// name. It is nil for "auto" and for Open MPI's 0, which leave the choice open.
func Lookup(kind plan.Kind, text string) (*Algorithm, error) {
	text = strings.ToLower(text)
	if text == "" || text == "auto" || text == "0" || text == "ignore" {
		return nil, nil
	}
	var names []string
	for _, a := range candidates[kind] {
		names = append(names, a.Name)
		if a.Name == text {
			return a, nil
		}
	}
	for i, pair := range strings.Fields(openMPI[kind]) {
		if theirs, ours, _ := strings.Cut(pair, "="); text == theirs || text == strconv.Itoa(i+1) {
			return Lookup(kind, ours)
		}
	}
	return nil, fault.New(fault.Arg, "%v has no algorithm %q: want auto or one of %s", kind, text, strings.Join(names, ", "))
}
