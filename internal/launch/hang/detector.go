package hang

import (
	"cmp"
	"maps"
	"slices"
)

// The messages between the samplers and the detector.
type (
	// Stalled says whether a host's ranks seem to make no progress. It only spares a live job the cost of sampling.
	Stalled struct{ On bool }
	// SampleRequest asks a host for a summary of its ranks' wait states.
	SampleRequest struct{ Round int }
	// SampleReply answers a SampleRequest.
	SampleReply struct {
		Round  int
		Sample Sample
	}
)

// Sample sums up the ranks of one host at one moment.
type Sample struct {
	Quiet          bool     // each rank is blocked, or polls
	AnyAlive       bool     // not all ranks have exited, or wait to
	Program        uint64   // counts the MPI programs that the ranks' wrappers have run in turn
	Progress       uint64   // changes whenever a rank gets anywhere
	Sent, Received uint64   // packets on the network
	Activity       Activity // filled in only if Quiet
}

// Activity is what a host with only such ranks has that can still act.
type Activity struct {
	What     string // such as "rank 3 has a timer armed"; empty if there is nothing
	Switches uint64 // changes whenever one of the programs' other threads runs
	Polls    bool   // a rank does, so What is not empty
	Computes bool   // a process has used the CPU for more than that, since the last sample
	Debugger string // such as "rank 3 has a debugger attached", or empty
	Failure  Failure
}

// Result is what the detector concludes from a round of samples.
type Result int

// The results.
const (
	Incomplete      Result = iota // more samples are to come
	Undecided                     // the job may be getting on, or need another round
	MaybeStuck                    // all ranks have been blocked or have polled for long, but something might yet act
	StillMaybeStuck               // the same, and it has been returned before for these waits
	Stuck                         // nothing in the job can act any more
)

// activeRounds is how many more rounds a job with some activity gets before it is MaybeStuck. Such activity often ends a wait within seconds.
const activeRounds = 6

// failureRounds is how many it gets if a rank has failed, and nothing computes.
const failureRounds = 2

// Detector decides whether a job is stuck. It does no input or output, and no time limit is part of its proof.
//
// Take two rounds of samples, the second begun after the first has ended. Suppose that both find every rank asleep and
// not yet woken, with its counts unchanged, and as many packets received as sent. There was then a moment between them at
// which nothing ran and nothing was in flight. The job is stuck if both also find no timer armed and every other thread
// parked, and none of those has run.
//
// A rank that polls can always act, so such a job is at most MaybeStuck, and that only while nothing in it computes.
type Detector struct {
	hosts    int // that have ranks
	stalled  map[int]bool
	round    int
	samples  map[int]Sample // by host; nil between rounds
	previous map[int]Sample // those of the last round, if it found all quiet
	repeats  int            // rounds in a row that found the same waits as the one before
	activity string         // not empty once MaybeStuck has been returned for these waits
	idle     int            // like repeats, but a round in which something computes starts it afresh
	found    Activity       // in the last round, on any host
}

// NewDetector returns the detector for a job with ranks on that many hosts.
func NewDetector(hosts int) *Detector { return &Detector{hosts: hosts, stalled: map[int]bool{}} }

// SetStalled takes a host's Stalled message.
func (d *Detector) SetStalled(host int, s Stalled) {
	if s.On {
		d.stalled[host] = true
	} else {
		delete(d.stalled, host)
	}
}

// Forget leaves out a lost host that has ranks, and abandons any round. Call it once for the host.
func (d *Detector) Forget(host int) {
	d.hosts--
	delete(d.stalled, host)
	d.samples, d.previous = nil, nil
}

// InRound reports whether samples are outstanding.
func (d *Detector) InRound() bool { return d.samples != nil }

// StartRound sends each host a SampleRequest, if all are stalled.
func (d *Detector) StartRound(send func(host int, request any)) {
	if len(d.stalled) < d.hosts || d.hosts == 0 {
		d.previous = nil
		return
	}
	d.round++
	d.samples = map[int]Sample{}
	for host := range d.stalled {
		send(host, SampleRequest{d.round})
	}
}

// Activity returns what might yet act in a job that is MaybeStuck.
func (d *Detector) Activity() string { return d.activity }

// Polls reports whether the last round found a rank that polls.
func (d *Detector) Polls() bool { return d.found.Polls }

// Failure returns the rank that the last round found to have failed, if any. It is final if the others have since done nothing but wait.
func (d *Detector) Failure() (f Failure, final bool) {
	return d.found.Failure, d.found.Failure.Status != 0 && d.idle >= failureRounds && d.found.Debugger == ""
}

// Add takes a host's sample. The last one ends the round.
func (d *Detector) Add(host int, reply SampleReply) Result {
	if reply.Round != d.round || d.samples == nil {
		return Incomplete
	}
	d.samples[host] = reply.Sample
	if len(d.samples) < d.hosts {
		return Incomplete
	}
	samples, previous := d.samples, d.previous
	d.samples, d.previous = nil, nil

	quiet, found := summarize(samples)
	d.found = found
	sameWaits := maps.EqualFunc(samples, previous, func(a, b Sample) bool {
		a.Activity = b.Activity
		return a == b
	})
	d.repeats++
	if !quiet || !sameWaits {
		d.repeats = 0
		d.activity = ""
	}
	d.idle = min(d.idle+1, d.repeats)
	if found.Computes {
		d.idle = 0
	}
	unchanged := maps.EqualFunc(samples, previous, func(a, b Sample) bool {
		return a.Activity.What == b.Activity.What && a.Activity.Switches == b.Activity.Switches
	})
	if d.repeats > 0 && found.What == "" && unchanged {
		return Stuck
	}
	if quiet {
		d.previous = samples
	}
	switch {
	case d.repeats <= activeRounds:
		return Undecided
	case d.activity != "":
		return StillMaybeStuck
	}
	d.activity = cmp.Or(found.What, "a thread of the program keeps waking") // though it is parked whenever it is looked at
	return MaybeStuck
}

// summarize reports whether some ranks are blocked, none can go on, and no packet is in flight. It also merges the hosts' activities.
func summarize(samples map[int]Sample) (quiet bool, all Activity) {
	quiet = true
	var alive bool
	var inFlight uint64
	for _, host := range slices.Sorted(maps.Keys(samples)) {
		s := samples[host]
		quiet = quiet && s.Quiet
		alive = alive || s.AnyAlive
		a := s.Activity
		all = Activity{
			What: cmp.Or(all.What, a.What), Polls: all.Polls || a.Polls, Computes: all.Computes || a.Computes,
			Debugger: cmp.Or(all.Debugger, a.Debugger), Failure: cmp.Or(all.Failure, a.Failure),
		}
		inFlight += s.Sent - s.Received
	}
	return quiet && alive && inFlight == 0 && (!all.Polls || !all.Computes), all
}
