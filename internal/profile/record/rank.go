package record

import (
	"os"
	"strings"

	"github.com/tutti-mpi/tutti/internal/machine"
	"github.com/tutti-mpi/tutti/internal/profile"
	"github.com/tutti-mpi/tutti/internal/profile/source"
	"github.com/tutti-mpi/tutti/internal/rt/counters"
)

// Rank is what a host sends mpirun of one ledger. Its sites have the ledger's numbers.
type Rank struct {
	Rank       int
	Host       profile.Host
	Doubt      int64
	Figures    profile.Rank
	Sites      map[int32]profile.Site
	Algorithms []profile.Algorithm
	Tails      []Tail
	Events     []counters.Event
}

// Tail is the end of a journal.
type Tail struct {
	Group          counters.Group
	First, Settled int // calls
	Entries        []counters.Arrival
}

var (
	patterns = [...]profile.Pattern{
		counters.LateSender: profile.LateSender, counters.LateReceiver: profile.LateReceiver, counters.EarlyReduce: profile.EarlyReduce,
		counters.LateBroadcast: profile.LateBroadcast, counters.WaitAtNxN: profile.WaitAtNxN, counters.WaitAtBarrier: profile.WaitAtBarrier,
		counters.RunningAhead: profile.RunningAhead,
	}
	media = [...]string{counters.SharedMemory: "sm", counters.TCP: "tcp", counters.Fabric: "ofi"}
)

// Exited notes that a rank has ended, which its ledger does not show unless it has finalized.
func (n *Node) Exited(index int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if w := &n.watched[index]; w.gone == 0 {
		w.gone = n.header.Now()
	}
}

// Collect reads the ledgers, once no rank is left.
func (n *Node) Collect(each func(Rank)) {
	close(n.stop)
	var finder source.Finder
	name, _ := os.Hostname()        // the profile can do without
	allowed, _ := machine.Allowed() // likewise
	for index, rank := range n.ranks {
		n.Exited(index)
		n.mu.Lock()
		r := Rank{Rank: rank, Host: profile.Host{Name: name, CPUs: len(allowed)}, Doubt: n.header.ClockError.Load()}
		if w := &n.watched[index]; w.PID.Load() != 0 {
			n.readWhole(&r, *w, &finder)
		}
		n.mu.Unlock()
		each(r)
	}
}

// read trusts no index in the ledger, which a wild program may have written over.
func (r *Rank) read(w *watched, h *counters.Header, finder *source.Finder) {
	end := w.gone
	if w.Ended != 0 && w.Open.Site == counters.NoSite {
		end = w.Ended
	} else if open := &w.Sites[uint32(w.Open.Site)%counters.MaxSites]; w.Open.Site != counters.NoSite {
		open.Count, open.Time, w.InMPI = open.Count+1, open.Time+end-w.Open.At, w.InMPI+end-w.Open.At
	}
	f := &r.Figures
	f.Startup, f.Run, f.CPUs, f.UnexpectedPeak = w.Joined, max(end-w.Began-w.Off(end), 0), w.threads.allowed.Count(), w.Peak
	f.BusyThreads, f.Stalled = w.threads.busy()
	r.readCalls(w, h.Ranks, finder)
	for to := range h.Ranks {
		if t := w.Traffic(to); t.Messages > 0 {
			f.Sent = append(f.Sent, profile.Traffic{To: to, Over: media[int(t.Over)%len(media)], Messages: t.Messages, Bytes: t.Bytes})
		}
	}
	for i := 0; i < len(w.Regions) && w.Regions[i].Count > 0; i++ {
		region := &w.Regions[i]
		if region.Depth > 0 {
			w.Close(region, end)
		}
		f.Regions = append(f.Regions, profile.Region{Name: region.Name.String(), Count: region.Count, Time: max(region.Time, 0), InMPI: region.InMPI})
	}
	for i := 0; i < len(w.Algorithms) && w.Algorithms[i].Ranks > 0; i++ {
		r.Algorithms = append(r.Algorithms, algorithmOf(&w.Algorithms[i]))
	}
	for i := range min(w.Turns, counters.MaxArrivalLogs) {
		r.Tails = append(r.Tails, tailOf(&w.ArrivalLogs[i], w.Ended != 0, end))
	}
	for i := range min(w.Events, h.Events) {
		r.Events = append(r.Events, *w.Event(h.Ranks, i))
	}
}

func (r *Rank) readCalls(w *watched, ranks int, finder *source.Finder) {
	waits := map[int32][]profile.Wait{}
	for _, wait := range w.Waits[:] {
		if wait.Count > 0 && int(wait.Pattern) < len(patterns) && wait.Cause >= -1 && int(wait.Cause) < ranks {
			waits[wait.Site] = append(waits[wait.Site], profile.Wait{Pattern: patterns[wait.Pattern], Cause: int(wait.Cause), Count: wait.Count, Time: wait.Time})
		}
	}
	r.Sites = map[int32]profile.Site{}
	for i := int32(counters.OverflowSite); i < counters.MaxSites; i++ {
		s := &w.Sites[i]
		if s.Count == 0 {
			continue
		}
		site := profile.Site{Call: "other calls", Function: "too many places"}
		if i != counters.OverflowSite {
			place := finder.Find(w.code, s.Caller)
			site = (profile.Site{Call: s.Name.String(), Function: place.Function, File: place.File, Line: place.Line})
			if !strings.HasPrefix(site.Call, "MPI") {
				site.Call = "mpi." + site.Call
			}
		}
		r.Sites[i] = site
		r.Figures.Calls = append(r.Figures.Calls, profile.Calls{Site: int(i), Count: s.Count, Bytes: s.Bytes, Time: s.Time, Repeats: s.Repeats, Waits: waits[i]})
	}
}

func algorithmOf(a *counters.Algorithm) profile.Algorithm {
	times := map[string]int64{}
	for _, tried := range a.Tried {
		if tried.Time > 0 {
			times[tried.Name.String()] = tried.Time
		}
	}
	return profile.Algorithm{
		Operation: a.Operation.String(), Bytes: a.Bytes, Ranks: int(a.Ranks), Count: a.Count, Name: a.Name.String(), Forced: a.Forced, Times: times,
	}
}

// tailOf keeps settled calls too, if the job was cut short, since other ranks may not have settled them.
func tailOf(j *counters.ArrivalLog, finalized bool, end int64) Tail {
	t := Tail{Group: j.Group, First: max(j.Calls-counters.ArrivalLogCalls, 0), Settled: j.Resolved}
	if finalized {
		t.First = max(t.First, j.Resolved)
	}
	for call := t.First; call < j.Calls; call++ {
		e := *j.Entry(call)
		e.Took = min(e.Took, end-e.At)
		t.Entries = append(t.Entries, e)
	}
	return t
}
