package launch

import (
	"fmt"
	"os"
	"time"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/launch/hang"
	"github.com/tutti-mpi/tutti/internal/procfs"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

const (
	// inquiryLimit is how long ranks have to answer an inquiry. One that does not counts as active.
	inquiryLimit = time.Second
	inquiryPoll  = 2 * time.Millisecond
)

// activity is what a host whose ranks are all blocked has that can still act.
type activity struct {
	What     string // such as "rank 3 has a timer armed"; empty if there is nothing
	Switches uint64 // changes whenever one of the program's other threads runs
}

// findActivity looks at every thread of every process of the node, and then asks the ranks about their timers.
func (n *node) findActivity() activity {
	l := &n.lookout
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.watch == nil {
		return activity{What: "a rank has finished with MPI"}
	}
	agent, _ := procfs.Find(os.Getpid())
	inspector := hang.Inspector{Outside: agent.Files()}
	ofRank := func(i int, what string) activity { return activity{What: fmt.Sprintf("rank %d %s", l.ranks[i], what)} }

	isRank, timers := map[int]bool{}, map[int][]int32{} // the latter by index
	for i, rank := range l.ranks {
		if n.hasExited(rank) {
			continue
		}
		program, _ := n.programOf(rank)
		note, _ := n.readNote(i)
		if what := inspector.Rank(program, &note); what != "" {
			if note.Goroutines && what == hang.HasTimer {
				for other := range l.ranks { // the timer may have been stopped, which an inquiry has Go's runtime notice
					l.watch.Inquire(other, nil)
				}
			}
			return ofRank(i, what)
		}
		ids, err := program.Timers()
		if err != nil || len(ids) > engine.MaxTimers {
			return ofRank(i, hang.Hidden)
		}
		isRank[program.PID], timers[i] = true, ids
	}
	for _, p := range n.processes(nil) {
		_, stoppedByAgent := n.stoppedWrappers.Load(p.PID)
		if isRank[p.PID] || stoppedByAgent || !p.Alive() {
			continue
		}
		if what := inspector.Other(p); what != "" {
			return activity{What: fmt.Sprintf("process %d (%s) %s", p.PID, fault.Printable(p.Name()), what)}
		}
	}

	for i, ids := range timers {
		l.watch.Inquire(i, ids)
	}
	deadline := time.Now().Add(inquiryLimit)
	for i := range l.ranks {
		if _, asked := timers[i]; !asked {
			continue
		}
		if what := awaitOutlook(l.watch, i, deadline); what != "" {
			return ofRank(i, what)
		}
	}
	return activity{Switches: inspector.Switches}
}

// awaitOutlook returns what the node's rank i says might still act, or "".
func awaitOutlook(watch *engine.Watch, i int, deadline time.Time) string {
	for {
		switch outlook, answered := watch.Outlook(i); {
		case outlook.TimerArmed:
			return hang.HasTimer
		case outlook.GoroutineActive:
			return hang.HasGoroutine
		case answered:
			return ""
		case time.Now().After(deadline):
			return hang.Hidden
		}
		time.Sleep(inquiryPoll)
	}
}
