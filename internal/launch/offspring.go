package launch

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

// passedOn are the launcher's settings that hold for spawned jobs too. The ranks' own are in their environment.
var passedOn = []string{"tag_output", "hangs", "grace", "swap", "starter", "ssh", "ssh_args", "fan_out"}

// offspring is what a supervisor knows of the jobs that are spawned below it.
type offspring struct {
	running map[[2]int]int // their numbers, by host and tie

	// Only in the first job's:
	numbers int
	names   pmi.Names
	berths  []berth
}

// berth is a host's room for spawned ranks.
type berth struct {
	name              string // as -host takes it
	slots, most, used int
}

// hearAsked answers. What concerns the whole family of jobs is for the first to say.
func (s *supervisor) hearAsked(host int, e asked) {
	o, tie, reply := &s.offspring, [2]int{host, e.Asker}, pmi.Done()
	if o.running == nil {
		o.running, o.names = map[[2]int]int{}, pmi.Names{}
	}
	switch request := e.Request; request.Get("cmd") {
	case "":
		if job, running := o.running[tie]; running && !s.ending {
			s.failWith(statusFailed, fmt.Sprintf("the launcher of spawned job %d was killed", job))
		}
		delete(o.running, tie)
		return
	case "adopt":
		flags := strings.Join(s.job.heirloom, "\x00")
		if len(flags) > pmi.MostText {
			reply = pmi.Refused(fmt.Sprintf("mpirun's flags for reaching hosts have %d bytes, and it can pass on %d: give them as TUTTI_ variables", len(flags), pmi.MostText))
			break
		}
		o.running[tie] = request.Number("job")
		reply = pmi.Done("flags", pmi.Quote(flags), "output", map[bool]string{true: "merged", false: "apart"}[s.console.merged])
	case "reason":
		if !s.ending { // else it only tells of that
			s.reasons = append(s.reasons, request.Text("text"))
		}
	case "ended":
		delete(o.running, tie)
		s.hearEnd(request.Number("status"), request.Number("cut") != 0)
	default:
		if s.job.above != nil {
			go func() { s.send(host, answered{e.Asker, s.job.above.ask(request)}) }()
			return
		}
		reply = s.answerFamily(request)
	}
	s.send(host, answered{e.Asker, reply})
}

func (s *supervisor) hearEnd(status int, cut bool) {
	switch {
	case s.ending:
	case cut:
		s.failWith(status, "")
	case status != 0:
		s.record(status, "")
	}
	s.awaitStragglers()
}

// awaitStragglers gives what is left a moment to end or detach itself, once the ranks and their spawned jobs have ended.
func (s *supervisor) awaitStragglers() {
	if len(s.stages) == len(s.ranks.apps) && len(s.offspring.running) == 0 && !s.ending {
		s.linger = time.After(killDelay)
		s.send(everyone, spareDetached{})
	}
}

func (s *supervisor) answerFamily(request pmi.Message) pmi.Message {
	o := &s.offspring
	if request.AboutNames() {
		return o.names.Answer(request)
	}
	if o.berths == nil {
		o.berths = s.findBerths()
	}
	switch request.Get("cmd") {
	case "number":
		o.numbers++
		return pmi.Done("job", strconv.Itoa(o.numbers))
	case "get_universe_size":
		slots := 0
		for _, b := range o.berths {
			slots += b.slots
		}
		return pmi.Message{"cmd", "universe_size", "rc", "0", "size", strconv.Itoa(max(slots, len(s.ranks.apps)))}
	case "place":
		return place(o.berths, request.Number("want"))
	case "vacate":
		if seat := request.Number("seat"); seat >= 0 && seat < len(o.berths) {
			o.berths[seat].used -= request.Number("ranks")
		}
		return pmi.Done()
	}
	return pmi.Refused("the launcher is of another version of Tutti")
}

// place gives some of the ranks a host: the first with free slots, or else that with the fewest ranks beyond its slots.
func place(berths []berth, want int) pmi.Message {
	best := -1
	for i, b := range berths {
		if b.used < b.most && (best < 0 || max(b.used-b.slots, -1) < max(berths[best].used-berths[best].slots, -1)) {
			best = i
		}
	}
	if best < 0 {
		return pmi.Refused(fmt.Sprintf("%d of them do not fit, within max_slots and the limit of %d ranks a host", want, engine.MaxNodeRanks))
	}
	b := &berths[best]
	ranks := min(want, b.most-b.used)
	if len(berths) > 1 {
		ranks = min(ranks, max(b.slots-b.used, 1))
	}
	b.used += ranks
	return pmi.Done("host", b.name, "ranks", strconv.Itoa(ranks), "seat", strconv.Itoa(best))
}

// findBerths returns the job's hosts, also those that got no rank. One that has not been asked is taken to be like this one.
func (s *supervisor) findBerths() []berth {
	j, c := s.job, s.jobCluster()
	room, _ := j.survey() // it has worked before, or this is no host of the job's
	full := j.defaultRanks(room)
	if c == nil {
		return []berth{{"localhost", full, engine.MaxNodeRanks, len(s.ranks.apps)}}
	}
	berths := make([]berth, len(c.sites))
	for _, o := range slices.Concat(c.offers...) {
		if b := &berths[o.host]; s.fleet != nil {
			b.slots, b.most = max(b.slots, cmp.Or(o.slots, s.reports[o.host].Full, full)), o.most
		} else {
			b.slots, b.most = max(b.slots, cmp.Or(o.slots, full)), o.most
		}
	}
	for i, to := range c.sites {
		b := &berths[i]
		b.name, b.most = to.Name, min(cmp.Or(b.most, engine.MaxNodeRanks), engine.MaxNodeRanks)
		if i == c.home && len(berths) > 1 && b.name == "localhost" {
			b.name, _ = os.Hostname() // for a launcher on another host
		}
		if strings.Contains(b.name, ":") {
			b.name = "[" + b.name + "]"
		}
		if to.User != "" {
			b.name = to.User + "@" + b.name
		}
	}
	for _, host := range s.ranks.hosts {
		if s.fleet == nil {
			host = c.home
		}
		berths[host].used++
	}
	return berths
}

// jobCluster returns nil if the job was given no hosts, or if it runs on one and its host file cannot be read again.
func (s *supervisor) jobCluster() *cluster {
	if s.fleet != nil {
		return s.cluster
	}
	for _, p := range s.job.programs {
		if info, err := os.Stat(p.hostFile); err == nil && !info.Mode().IsRegular() {
			return nil
		}
	}
	if c, _ := s.job.cluster(); c != nil && c.home != nobody {
		return c
	}
	return nil
}
