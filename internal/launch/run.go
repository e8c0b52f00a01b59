package launch

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/tutti-mpi/tutti/internal/launch/hosts"
)

// Run runs the job and returns its exit status. It takes over the process's
// signals and children, so the process should then exit.
func (j *Job) Run() int {
	for _, note := range j.notes {
		fmt.Fprintln(os.Stderr, "tutti:", note)
	}
	if err := cmp.Or(j.checkRecords(), j.reserveThreads()); err != nil {
		return Report(err)
	}
	c, err := j.cluster()
	if err != nil {
		return Report(err)
	}
	counts := make([]int, len(j.programs))
	if c == nil && !j.dryRun {
		for app, p := range j.programs {
			counts[app] = cmp.Or(p.ranks, j.perNode)
		}
		return j.guard(counts)
	}
	if c == nil {
		c = &cluster{home: nobody, ids: map[string]int{}}
		for range j.programs {
			c.add([]hosts.Host{{Name: "localhost"}}, lookup(j.inherited))
		}
	}

	// Only a host itself knows how many ranks fill it. Until it is asked, it is taken to be like this one.
	guessed, here := false, sync.OnceValues(j.survey)
	var unfit error
	m, err := j.deal(c, func(host int) int {
		room, err := here()
		guessed = guessed || host != c.home
		if host == c.home || j.dryRun {
			unfit = err
		}
		return j.defaultRanks(room)
	})
	switch err = cmp.Or(unfit, err); {
	case err != nil:
		return Report(err)
	case j.dryRun:
		if guessed {
			fmt.Fprintln(os.Stderr, "tutti: a dry run takes hosts whose slots are not stated to have this machine's cores")
		}
		if _, err := os.Stdout.Write(j.describe(c, m)); err != nil {
			return Report(err)
		}
		return 0
	case guessed:
		return j.spread(c, c.sites, rankMap{})
	}
	ranks := m.ranks()
	if len(ranks[c.home]) < len(m.hosts) {
		return j.spread(c, slices.DeleteFunc(slices.Clone(c.sites), func(s site) bool { return ranks[s.ID] == nil }), m)
	}
	for _, app := range m.apps {
		counts[app]++
	}
	return j.guard(counts)
}
