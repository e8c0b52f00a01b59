// Package record is the launcher's side of profiling: it gives ranks their ledgers, reads
// those when the ranks have gone, and puts the profile and the trace together.
package record

import (
	"fmt"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/ledger"
	"github.com/tutti-mpi/tutti/internal/source"
)

const (
	period = 250 * time.Millisecond
	// A trace has at most mostEvents in all, unless that leaves a rank fewer than leastEvents.
	mostEvents, leastEvents = 400_000, 500
)

// Node holds the ledgers of one host's ranks. Goroutines may share it.
type Node struct {
	FD int // of their file

	header *ledger.Header
	ranks  []int
	stop   chan struct{}

	mu      sync.Mutex
	epoch   time.Time // of the job, on this host's clock
	watched []watched // by index
}

// watched is a ledger, and what has been seen of its process from outside.
type watched struct {
	*ledger.Ledger
	pid, named int32
	code       source.Map
	threads    threads
	gone       int64 // when it ended, or 0
}

// NewNode makes the ledgers of some of a job's ranks. They cannot be used before SetClock.
func NewNode(ranks []int, jobSize int, traced bool) (*Node, error) {
	n := &Node{ranks: ranks, stop: make(chan struct{})}
	if err := n.create(jobSize, traced); err != nil {
		return nil, fmt.Errorf("cannot make room for the profile: %w", err)
	}
	n.header.Calibrate()
	go n.watch()
	return n, nil
}

func (n *Node) create(jobSize int, traced bool) (err error) {
	h := &ledger.Header{Ranks: jobSize}
	if traced {
		h.Events = max(mostEvents/jobSize, leastEvents)
	}
	if n.FD, err = unix.MemfdCreate("tutti-profile", unix.MFD_CLOEXEC); err != nil {
		return err
	}
	if err := unix.Ftruncate(n.FD, int64(ledger.Page+len(n.ranks)*h.Size())); err != nil {
		return err
	}
	if n.header, err = ledger.Map[ledger.Header](n.FD, 0, ledger.Page); err != nil {
		return err
	}
	n.header.Layout, n.header.Ranks, n.header.Events = ledger.Layout, h.Ranks, h.Events
	n.watched = make([]watched, len(n.ranks))
	for i := range n.ranks {
		if n.watched[i].Ledger, err = ledger.Map[ledger.Ledger](n.FD, ledger.Page+i*h.Size(), h.Size()); err != nil {
			return err
		}
	}
	return nil
}

// SetClock says when the job started by this host's clock, and how far the times of any two hosts may be out.
func (n *Node) SetClock(epoch time.Time, doubt time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.epoch = epoch
	n.adjust()
	n.header.Doubt.Store(max(int64(doubt), 1))
}

func (n *Node) adjust() {
	if now, ticks := ledger.ReadClocks(); !n.epoch.IsZero() {
		n.header.Offset.Store(int64(now.Sub(n.epoch)) - n.header.Scale(ticks))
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

// LookAtAll is Look for every rank.
func (n *Node) LookAtAll() {
	for index := range n.ranks {
		n.Look(index)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.adjust()
}

// Look notes what can be learnt of a rank only while it lives.
func (n *Node) Look(index int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	w := &n.watched[index]
	pid, named := w.PID.Load(), w.Named.Load()
	if pid == 0 {
		return
	}
	if pid != w.pid {
		*w = watched{Ledger: w.Ledger, pid: pid, named: -1}
	}
	if named != w.named { // a new site may be in a library that has just been loaded
		if code := source.MapOf(int(pid)); len(code) > 0 {
			w.code, w.named = code, named
		}
	}
	w.threads.look(int(pid))
}
