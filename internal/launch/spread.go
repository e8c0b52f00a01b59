package launch

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/machine"
	"github.com/tutti-mpi/tutti/internal/settings"
)

const (
	// dnsWait is short, since a name that does not resolve is mostly a mistyped one.
	dnsWait = 5 * time.Second
	// maxLosses is the most lost hosts that are named.
	maxLosses = 4
)

// fleet is the supervisor's part that only a job on other hosts needs.
type fleet struct {
	*cluster
	tree    *tree
	reports map[int]ready
	writers map[stream]*writer
	clocks  map[int]reading
	losses  int
}

// spread runs a job on some of a cluster's hosts. The map is empty if it depends on
// their answers. There is no guard: if this process dies, the channels close, and each agent ends its ranks.
func (j *Job) spread(c *cluster, sites []site, planned rankMap) int {
	dir, err := os.Getwd()
	if err != nil {
		return Report(fmt.Errorf("finding the working directory: %w", err))
	}
	out := j.newConsole()
	plan := setup{
		Args: j.args, Env: j.inherited, Dir: dir, Umask: unix.Umask(0), Merged: out.merged,
		Srun: c.srun, DNSWait: dnsWait, Sites: sites,
	}
	unix.Umask(plan.Umask)
	if getenv := lookup(j.inherited); slices.ContainsFunc(hostFileVariables, func(name string) bool { return getenv(name) != "" }) {
		plan.DNSWait = cmp.Or(j.values.Silence, settings.Defaults().Silence) // a new pod's name is often late
	}
	if i := slices.IndexFunc(sites, func(s site) bool { return s.ID == c.home }); i >= 0 {
		plan.Home, plan.Sites = true, slices.Concat(sites[i:i+1], sites[:i], sites[i+1:])
	}
	t := grow(plan, plan.Home, j.values, j.inherited)
	s := newSupervisor(j, out, t.events, t.send, sites)
	s.ranks = planned
	s.fleet = &fleet{cluster: c, tree: t, reports: map[int]ready{}, writers: map[stream]*writer{}, clocks: map[int]reading{}}

	signals := make(chan syscall.Signal)
	go t.heed(signals)
	return s.supervise(signals)
}

// handleRemote takes the events that only come over a link, and reports whether this was one.
func (s *supervisor) handleRemote(host int, event any) bool {
	switch e := event.(type) {
	case ready:
		s.reports[host] = e
		if len(s.reports) == len(s.open) && !s.ending {
			s.launch()
		}
	case remarked:
		for i := range e.Lines {
			e.Lines[i] = s.sites[host].Name + ": " + e.Lines[i]
		}
		s.console.pumps.Go(func() { s.console.say(e.Lines) })
	case output:
		s.show(host, e)
	case consumed:
		s.offerInput()
	case toldTime:
		s.hearTime(host, e)
	case lost:
		s.lose(host, e)
	default:
		return false
	}
	return true
}

// launch starts the ranks, now that every host has said what it has.
func (s *supervisor) launch() {
	m := s.ranks
	if m.hosts == nil {
		var err error
		m, err = s.job.deal(s.cluster, func(host int) int { return s.reports[host].Full })
		if err != nil {
			s.failWith(statusOf(err), err.Error())
			return
		}
	}
	for rank, host := range m.hosts {
		if p := s.reports[host].Problems[m.apps[rank]]; p.Status != 0 {
			s.failWith(p.Status, fmt.Sprintf("rank %d on %s: %s", rank, s.sites[host].Name, p.Text))
			return
		}
	}
	for host, share := range s.share(m) {
		s.send(host, begin{share})
		if s.job.recorded() {
			s.askTime(host)
		}
	}
	if m.hosts[0] != s.home {
		s.offerInput()
	}
}

func (s *supervisor) offerInput() {
	go func() { s.send(s.ranks.hosts[0], input{readInput()}) }()
}

func (s *supervisor) show(host int, o output) {
	w := s.writers[o.Stream]
	if w == nil {
		w = s.console.writer(o.Stream)
		s.writers[o.Stream] = w
	}
	if len(o.Data) == 0 {
		delete(s.writers, o.Stream)
	}
	s.console.pumps.Go(func() {
		if len(o.Data) == 0 {
			w.close()
		} else {
			s.send(host, written{o.Stream, w.write(o.Data)})
		}
	})
}

// lose ends the job, unless the hosts had done their part. A loss is named even
// after another failure, which may be only a rank's noticing it first.
func (s *supervisor) lose(host int, e lost) {
	gone := slices.DeleteFunc(append(e.Behind, host), func(id int) bool { return !s.open[id] })
	if len(gone) == 0 {
		return
	}
	what := "lost " + s.hostName(host)
	if _, reached := s.reports[host]; !reached {
		what = "cannot start on " + s.hostName(host)
	}
	if len(e.Behind) > 0 {
		what += fmt.Sprintf(" and %d more behind it", len(e.Behind))
	}
	for _, id := range gone {
		delete(s.open, id)
		delete(s.busy, id)
	}
	s.losses++
	if s.losses <= maxLosses {
		s.record(statusFailed, what+": "+e.Why)
	}
	if !s.grace.running { // else the ranks may still be saving their work, on that host too
		s.end(terminate)
	}
}

// forsake stops waiting for hosts that do not confirm the end of their ranks.
func (s *supervisor) forsake() {
	var names []string
	for _, host := range slices.Sorted(maps.Keys(s.busy)) {
		delete(s.open, host)
		if len(names) < maxLosses {
			names = append(names, s.hostName(host))
		}
	}
	if names != nil {
		s.record(statusFailed, "the ranks' end was not confirmed by "+strings.Join(names, ", "))
	}
}

func (s *supervisor) hostName(host int) string {
	name := "host " + s.sites[host].Name
	switch ranks := s.ranks.ranks()[host]; len(ranks) {
	case 0:
		return name
	case 1:
		return fmt.Sprintf("%s (rank %d)", name, ranks[0])
	default:
		return fmt.Sprintf("%s (ranks %s)", name, machine.List(ranks))
	}
}
