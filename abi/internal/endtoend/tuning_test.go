package endtoend

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"testing"
)

func TestRepeatedCollectives(t *testing.T) {
	repeatCollectives(t, "repeated.c", int(150*stressDuration.Seconds()))
}

func TestOutstandingCollectives(t *testing.T) {
	repeatCollectives(t, "outstanding.c", int(12*stressDuration.Seconds()))
}

func repeatCollectives(t *testing.T, source string, rounds int) {
	program := compile(t, source)
	for _, run := range []struct {
		ranks, rounds int
		flags         []string
	}{{2, 2 * rounds, nil}, {3, rounds, []string{"--direct-calls=off"}}, {7, rounds, nil}, {5, rounds / 4, overTCP}} {
		seed := strconv.Itoa(rand.IntN(1e9))
		t.Log(run, "seed", seed)
		jobOver(t, run.flags, run.ranks, program, strconv.Itoa(run.rounds), seed)
	}
}

func TestRunAheadIsBounded(t *testing.T) {
	for name, flags := range map[string][]string{"shm": nil, "tcp": overTCP} {
		t.Run(name, func(t *testing.T) { jobOver(t, flags, 4, compile(t, "runahead.c"), "1000000") })
	}
}

func TestAlgorithmsAreReported(t *testing.T) {
	program := compile(t, "repeated.c")
	for want, flags := range map[string][]string{
		`alltoall of \d+ to \d+ bytes on 3 ranks, \d+ calls: bruck \(forced\)`:   {"-mca", "coll_tuned_use_dynamic_rules", "1", "-mca", "coll_tuned_alltoall_algorithm", "3"},
		`bcast of .*: \S+ \(by the cost model, since leaders-2 cannot make this`: {"-mca", "bcast_algorithm", "leaders-2"},
		`on 3 ranks, \d+ calls: \S+ \(by timing: \S+ [\d.]+.?s`:                  {},
		`\A(tutti: .*\((by the cost model|the only one)\)\n)+\z`:                 {"--tuning=off"},
		`alltoall has no algorithm "brook": want auto or one of .*bruck`:         {"-mca", "alltoall_algorithm", "brook"},
	} {
		r := execute(deadline, nil, slices.Concat([]string{mpirun, "-n", "3", "--report-algorithms"}, flags, []string{program, "150", "1"})...)
		if !regexp.MustCompile(want).MatchString(r.stderr) || (r.status == 0) == slices.Contains(flags, "brook") {
			t.Errorf("%q: want %q, got %v", flags, want, r)
		}
	}
}
