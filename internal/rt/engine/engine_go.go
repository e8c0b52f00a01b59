package engine

import (
	"runtime"

	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/cancelflag"
	"github.com/tutti-mpi/tutti/internal/rt/counters"
	"github.com/tutti-mpi/tutti/internal/rt/device"
	"github.com/tutti-mpi/tutti/internal/rt/node"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/waitstate"
)

// Config describes a rank.
type Config struct {
	Node  node.Config
	Peers int // in the job

	Threaded        bool // calls may overlap
	Goroutines      bool // the callers are goroutines, never C threads
	SingleCopy      bool // large messages may be read from the sender's memory
	FaultTolerant   bool // the job goes on when a rank dies
	UnexpectedLimit int  // bytes that this rank stores for unexpected messages

	Counters *counters.Counters // or nil
	// CurrentCall returns the call that the calling thread is in, under the lock. If it is nil the rank keeps no wait record.
	CurrentCall func() (call waitstate.Call, stack string)
}

// New returns an engine. It needs Net.Start if shared memory does not reach all its peers.
func New(c Config) *Engine {
	e := &Engine{worldSize: c.Peers, singleCopy: c.SingleCopy, spinBudget: minSpinBudget, FaultTolerant: c.FaultTolerant}
	e.divideLimit(c.UnexpectedLimit)
	e.Goroutines = c.Goroutines
	if c.Threaded {
		e.AllowOverlap()
	}
	e.Node.Open(c.Node)
	e.bounce = e.memory.Permanent(buffer.BounceSize)
	e.links.Grow(&e.memory, c.Peers)
	e.posted.Init(&e.memory)
	e.unexpected.Init(&e.memory)
	e.Segments.Init(&e.Node, &e.memory)
	e.cancelFlags.Table = cancelflag.TableOf(&e.Node, e.Node.Index)
	e.requests.memory, e.requests.posted = &e.memory, &e.posted
	e.sleepers.node = &e.Node
	e.Net.engine, e.RMA.engine, e.Workers.engine, e.Devices.engine = e, e, e, e
	e.Profile = Profiler{engine: e, counters: raw.RefTo(c.Counters)}
	if c.Counters != nil {
		device.KeepTimes()
	}
	e.WaitRecord = WaitRecorder{engine: e, currentCall: c.CurrentCall}
	var traffic *waitstate.Traffic
	if c.CurrentCall != nil {
		page := waitstate.Open(&e.Node, c.Goroutines)
		e.WaitRecord.page, traffic = raw.RefTo(page), &page.Traffic
	}
	e.Net.conns.Init(&e.Node, &e.memory, traffic)
	e.Net.conns.FaultTolerant = c.FaultTolerant
	e.requests.get(Standard).phase = complete // this is request AlwaysComplete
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

// Halted reports whether Halt has been called.
func (e *Engine) Halted() bool { return e.halted != nil }

// Halt makes every wait, and every later Enter, fail with cause. It takes the lock itself.
func (e *Engine) Halt(cause error) {
	if e.Enter() != nil {
		return
	}
	defer e.Unlock()
	e.halted = cause
	// The callers are about to take their buffers back, so no peer may go on writing to one.
	for i := range e.links.Len {
		for l := e.links.At(i); l != nil && !l.cma.TryAbort(); {
			runtime.Gosched()
		}
	}
	e.sleepers.wakeAll(&e.sleepers.workers)
	e.sleepers.wakeAll(&e.sleepers.onRequest)
	e.sleepers.wakeAll(&e.sleepers.onEvent)
	e.Net.conns.WakeProgressThread()
}

// Close releases the memory of a halted engine, once its waiters have left. It takes the lock itself.
func (e *Engine) Close() {
	e.Lock()
	defer e.Unlock()
	for e.waiters > 0 {
		e.Unlock()
		runtime.Gosched()
		e.Lock()
	}
	for i := range e.links.Len {
		if l := e.links.At(i); l != nil && l.conn == 0 {
			l.rings.Close()
			l.cancelFlags.Close()
		}
	}
	if page := e.WaitRecord.page.Ptr(); page != nil {
		page.Close(&e.Node)
	}
	e.cancelFlags.Close()
	e.Segments.Close()
	e.Net.conns.Close()
	e.Node.Close()
	e.memory.Release()
}
