// Package record is the launcher's side of profiling: it gives ranks their ledgers, reads
// those when the ranks have gone, and puts the profile and the trace together.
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
	// A trace has at most mostEvents in all, unless that leaves a rank fewer than leastEvents.
	mostEvents, leastEvents = 400_000, 500
)

// Node holds the ledgers of one host's ranks. Goroutines may share it.
type Node struct {
	files  []ledgerFile
	header *counters.Header // the first file's
	ranks  []int
	stop   chan struct{}

	mu      sync.Mutex
	epoch   time.Time // of the job, on this host's clock
	watched []watched // by index
}

// watched is a ledger, and what has been seen of its process from outside.
type watched struct {
	*counters.Counters     // only its first page is mapped, until it is collected
	fd, place          int // its file, and which of that file's ledgers it is
	pid, named         int32
	code               source.Map
	threads            threads
	gone               int64 // when it ended, or 0
}

// NewNode makes the ledgers of some of a job's ranks. They cannot be used before SetClock.
func NewNode(ranks []int, jobSize int, traced bool) (*Node, error) {
	n := &Node{ranks: ranks, stop: make(chan struct{})}
	if err := n.create(jobSize, traced); err != nil {
		return nil, fmt.Errorf("cannot make room for the profile: %w", err)
	}
	go n.watch()
	return n, nil
}

// SetClock says when the job started by this host's clock, and how far the times of any two hosts may be out.
func (n *Node) SetClock(epoch time.Time, doubt time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.epoch = epoch
	n.adjust()
	for _, f := range n.files {
		f.header.ClockError.Store(max(int64(doubt), 1))
	}
}

func (n *Node) adjust() {
	if n.epoch.IsZero() {
		return
	}
	now, ticks := counters.ReadClocks()
	for _, f := range n.files {
		f.header.Offset.Store(int64(now.Sub(n.epoch)) - n.header.Scale(ticks))
	}
}

func (n *Node) watch() {
	for ticker := time.NewTicker(period); ; {
		select {
		case <-ticker.C:
			n.LookAtAll()
		case <-n.stop:
			return
		}
	}
}

// LookAtAll is Sample for every rank.
func (n *Node) LookAtAll() {
	for index := range n.ranks {
		n.Sample(index)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.adjust()
}

// Sample notes what can be learnt of a rank only while it lives.
func (n *Node) Sample(index int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	w := &n.watched[index]
	pid, named := w.PID.Load(), w.Named.Load()
	if pid == 0 {
		return
	}
	if pid != w.pid {
		*w = watched{Counters: w.Counters, fd: w.fd, place: w.place, pid: pid, named: -1}
	}
	if named != w.named { // a new site may be in a library that has just been loaded
		if code := source.MapOf(int(pid)); len(code) > 0 {
			w.code, w.named = code, named
		}
	}
	w.threads.look(int(pid))
}
