package engine

import (
	"os"
	"runtime"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/counters"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Config describes a rank and its node.
type Config struct {
	// FD is a file of zeroes that the node's ranks share, with SharedSize bytes
	// for their engines from Offset, a multiple of 64 KiB. It stays open until Close.
	FD, Offset int
	// If there are DataFiles, of DataFileSize bytes each, FD needs only ControlSize bytes and they have at least RingsSize.
	DataFiles    []int
	DataFileSize int

	Peers       int     // in the job
	Members     []int32 // those on the node, in rising order
	Index       int     // of this rank among them
	CPUs        int     // that they have between them
	NetworkOnly bool    // they talk over the network all the same

	Threaded        bool // calls may overlap
	Goroutines      bool // the callers are goroutines, never C threads
	SingleCopy      bool // large messages may be read from the sender's memory
	UnexpectedLimit int  // bytes that this rank stores for messages that it has not asked for

	Counters *counters.Counters // or nil
	// CurrentCall returns the call that the calling thread is in, under the lock. If it is nil the rank leaves no notes.
	CurrentCall func() (call Call, place string)
}

// New returns an engine. It needs Join if shared memory does not reach all its peers.
func New(c Config) *Engine {
	ranks := len(c.Members)
	e := &Engine{
		threaded: c.Threaded, goroutines: c.Goroutines, singleCopy: c.SingleCopy,
		credit: c.UnexpectedLimit / c.Peers, patience: leastPatience, ledger: raw.RefTo(c.Counters),
		node: node{
			fd: c.FD, index: c.Index, ranks: ranks, members: c.Members, apart: c.NetworkOnly,
			bell: -1, cpus: int32(c.CPUs), shape: shapeFor(ranks),
		},
	}
	e.node.findData(c)
	e.node.lobby = raw.Ref[lobby](mapMemory(c.FD, c.Offset, stationsSize(ranks)))
	own := e.node.station(c.Index)
	e.node.own = raw.RefTo(own)
	own.pid, own.token, own.versatile = int32(os.Getpid()), Random(), true
	atomic.StoreUintptr(&own.tokenAddr, e.memory.alloc(8))
	*raw.At[uint64](own.tokenAddr) = own.token
	e.node.lobby.Ptr().awake.Add(1)
	if c.CurrentCall != nil {
		e.startNote(c)
	}

	e.world = c.Peers
	e.peers.grow(&e.memory, c.Peers)
	e.posted.byKey.resize(&e.memory, 64)
	e.early.byKey.resize(&e.memory, 64)
	sent := e.newRequest(Standard)
	sent.phase, sent.Status = complete, EmptyStatus()
	return e
}

// Enter takes the lock, unless the engine has been halted.
func (e *Engine) Enter() error {
	e.Lock()
	err := e.halted
	if err != nil {
		e.Unlock()
	}
	return err
}

// AllowOverlap lets calls overlap from now on. No other call is under way, unless they could already.
func (e *Engine) AllowOverlap() {
	if !e.threaded { // others may be reading it, if it is set
		e.threaded = true
	}
}

// StartCounting gives a ledger to an engine that was made without. It takes the lock itself.
func (e *Engine) StartCounting(l *counters.Counters) error {
	if err := e.Enter(); err != nil {
		return err
	}
	defer e.Unlock()
	for m := first[message](&e.early.all); m != nil; m = raw.At[message](uintptr(m.arrival.next)) {
		if !m.offered {
			l.AddUnexpected(m.size)
		}
	}
	e.countsAlone, e.ledger = true, raw.RefTo(l)
	return nil
}

// Halted reports whether Halt has been called.
func (e *Engine) Halted() bool { return e.halted != nil }

// Halt makes every wait, and every later Enter, fail with cause. It takes the lock itself.
func (e *Engine) Halt(cause error) {
	if e.Enter() != nil {
		return
	}
	e.halted = cause
	// The callers are about to take their buffers back.
	for i := range e.peers.n {
		for l := e.peers.at(i); l != nil && l.pulling; runtime.Gosched() {
			l.closePull(claims(l.in.control.Ptr().claims.Load()))
		}
	}
	e.wakeAll(&e.dozing)
	e.wakeAll(&e.parked)
	e.wakeAll(&e.watchers)
	e.net.summon()
	e.Unlock()
}

func unmapDecisions(area uintptr) {
	if area != 0 {
		unmapMemory(area, decisionsStride())
	}
}

// Close releases the memory of a halted engine, once its waiters have left. It
// takes the lock itself.
func (e *Engine) Close() {
	e.Lock()
	defer e.Unlock()
	for e.waiters > 0 {
		e.Unlock()
		runtime.Gosched()
		e.Lock()
	}
	e.node.lobby.Ptr().awake.Add(-1)
	for i := range e.peers.n {
		if l := e.peers.at(i); l != nil && l.wire == 0 {
			unmapMemory(uintptr(min(l.in.control, l.out.control)), pairSize(e.node.shape))
			unmapDecisions(l.decisions)
		}
	}
	unmapDecisions(e.node.decisions)
	for _, row := range e.rows {
		if row != 0 {
			unmapMemory(row, rowSize(e.node.ranks))
		}
	}
	if e.net.on {
		unix.Close(e.net.epoll)
		unix.Close(e.node.bell)
	}
	if page := uintptr(e.noting.page); page != 0 {
		unmapMemory(page-uintptr(e.node.index*noteSize%pageSize), pageSize)
	}
	unmapMemory(uintptr(e.node.lobby), stationsSize(e.node.ranks))
	e.memory.release()
}
