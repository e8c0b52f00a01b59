// Package record is the launcher's side of profiling. On each host a Node creates the ranks' counters, and reads each
// into a Rank once they have ended. The supervisor collects those in a Job, which yields the profile and the trace.
package record

import (
	"fmt"
	"sync"
	"time"

	"github.com/tutti-mpi/tutti/internal/profile/source"
	"github.com/tutti-mpi/tutti/internal/rt/counters"
)

const (
	period = 250 * time.Millisecond
	// A trace has at most maxEvents in all, unless that leaves a rank fewer than minEvents.
	maxEvents, minEvents = 400_000, 500
)

// Node holds the counters of one host's ranks. Goroutines may share it.
type Node struct {
	files  []counterFile
	header *counters.Header // the first file's
	ranks  []int
	stop   chan struct{}

	mu      sync.Mutex
	epoch   time.Time // of the job, on this host's clock
	tracked []tracked // by index
}

// tracked is a rank's counters, and what has been seen of its process from outside.
type tracked struct {
	*counters.Counters     // only the first page is mapped, until they are collected
	fd, position       int // their file, and their index in it
	pid                int32
	named              int32 // how many sites were in use when code was read
	code               source.Map
	threads            threads
	exitedAt           int64 // when it ended, or 0
}

// NewNode creates the counters of some of a job's ranks. They cannot be used before SetClock.
func NewNode(ranks []int, jobSize int, traced bool) (*Node, error) {
	n := &Node{ranks: ranks, stop: make(chan struct{})}
	if err := n.create(jobSize, traced); err != nil {
		return nil, fmt.Errorf("cannot make room for the profile: %w", err)
	}
	go n.samplePeriodically()
	return n, nil
}

// SetClock says when the job started by this host's clock, and how far the times of any two hosts may differ.
func (n *Node) SetClock(epoch time.Time, clockError time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.epoch = epoch
	n.adjust()
	for _, f := range n.files {
		f.header.ClockError.Store(max(int64(clockError), 1))
	}
}

// adjust ties the processor's ticks to the job's clock again, since the two drift apart.
func (n *Node) adjust() {
	if n.epoch.IsZero() {
		return
	}
	now, ticks := counters.ReadClocks()
	for _, f := range n.files {
		f.header.Offset.Store(int64(now.Sub(n.epoch)) - n.header.Scale(ticks))
	}
}

func (n *Node) samplePeriodically() {
	for ticker := time.NewTicker(period); ; {
		select {
		case <-ticker.C:
			n.sampleAll()
		case <-n.stop:
			return
		}
	}
}

func (n *Node) sampleAll() {
	for index := range n.ranks {
		n.Sample(index)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.adjust()
}

// Sample reads what can be learnt of a rank only while it lives: where its code is mapped, and how its threads are scheduled.
func (n *Node) Sample(index int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	w := &n.tracked[index]
	pid, named := w.PID.Load(), w.SitesUsed.Load()
	if pid == 0 {
		return
	}
	if pid != w.pid {
		*w = tracked{Counters: w.Counters, fd: w.fd, position: w.position, pid: pid, named: -1}
	}
	if named != w.named { // a new site may be in a library that has just been loaded
		if code := source.MapOf(int(pid)); len(code) > 0 {
			w.code, w.named = code, named
		}
	}
	w.threads.sample(int(pid))
}
