package endtoend

import (
	"slices"
	"strconv"
	"strings"
	"testing"
)

func allPairs(t *testing.T, flags []string, ranks, openFiles int) result {
	command := slices.Concat([]string{mpirun, "-n", strconv.Itoa(ranks)}, flags, []string{compile(t, "all_pairs.c"), strconv.Itoa(openFiles)})
	return execute(deadline, nil, command...)
}

// A rank needs one descriptor for each peer, or three under TLS, and few more.
func TestAllPairsConnectWithoutWarnings(t *testing.T) {
	for _, c := range []struct {
		flags            []string
		ranks, openFiles int
	}{{overTCP, 128, 160}, {overTLS, 32, 128}} {
		r := allPairs(t, c.flags, c.ranks, c.openFiles)
		allFinish(c.ranks)(t, r)
		if r.stderr != "" {
			t.Error(r.stderr)
		}
	}
}

func TestTooFewDescriptorsForAllPairs(t *testing.T) {
	if r := allPairs(t, overTCP, 32, 32); r.status <= 0 || !strings.Contains(r.stderr, "ulimit -n") {
		t.Error(r)
	}
}
