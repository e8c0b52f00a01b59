package engine

import (
	"fmt"
	"runtime"
	"time"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/netconn"
	"github.com/tutti-mpi/tutti/internal/rt/packet"
	"github.com/tutti-mpi/tutti/internal/rt/sys"
)

// An engine with a network has one goroutine of its own, the progress thread. It handles the
// connections' events, and polls for a program that has left transfers running and gone to compute.
const (
	// checkInterval is how long such a program is given to come back.
	checkInterval = 500 * time.Microsecond
	// spareIntervals saves waking the thread for each transfer of a loop.
	spareIntervals = 16
	// A tick reads what has come for a program that is away, and sends the fabric's heartbeats.
	longestTick = time.Second
	// ticksToConnect is added to the silence that a new peer on the fabric may keep. If it is computing, it takes only one step of the handshake in each tick.
	ticksToConnect = 8
	// pollsInTick bounds the reading, under a flood.
	pollsInTick = 256
)

func (n *Network) runProgressThread(silence time.Duration) {
	e, signal, period := n.engine, &n.conns.Signal, longestTick
	if silence > 0 {
		period = min(period, silence/8)
	}
	e.Lock()
	defer e.Unlock()
	defer func() { e.waiters-- }()
	for due := time.Now().Add(period); e.halted == nil; {
		signal.Store(0)
		n.handleEvents()
		armed, polls, arms := n.armed, n.conns.Polls, n.arms
		e.Unlock()
		if armed {
			polls, arms = n.sleepWhilePolled(polls, arms, int(time.Until(due)/checkInterval))
		} else {
			sys.BlockOnFutex(signal, 0, max(int64(time.Until(due)), 1))
		}
		if signal.Load() != 0 && e.Node.ShortOfCPUs() {
			sys.Yield() // the wake-up may have taken the program's CPU, and the program may have more connections to ask for
		}
		e.Lock()
		if n.floatMode != cpu.FloatMode() {
			runtime.LockOSThread() // for good, so that no other goroutine gets the mode
			cpu.SetFloatMode(n.floatMode)
		}
		if armed && signal.Load() == 0 && e.halted == nil {
			if n.conns.Polls == polls && !e.hasPoller {
				n.pollForProgram(due)
			}
			// A caller that is waiting arms this again when it leaves.
			n.armed = n.needsProgressThread() && !e.hasPoller || n.arms != arms
		}
		if e.halted == nil && !time.Now().Before(due) {
			n.tick(period, silence)
			due = time.Now().Add(period)
		}
	}
}

// sleepWhilePolled sleeps, an interval at a time, until it is signalled, the program has not polled during an interval, or has not armed it during several.
// It returns the counts from before the last interval. It takes no lock and stays out of Go's scheduler, so that a busy program loses as little as can be.
//
//go:nosplit
//go:norace
func (n *Network) sleepWhilePolled(polls, arms uint32, maxIntervals int) (uint32, uint32) {
	signal := (*uint32)(unsafe.Pointer(&n.conns.Signal)) // under the race detector its Load is a call, which could grow the stack
	sys.BeginBlocking()
	for unarmed := 0; ; maxIntervals-- {
		sys.FutexWait(&n.conns.Signal, 0, int64(checkInterval))
		newPolls, newArms := n.conns.Polls, n.arms
		unarmed++
		if newArms != arms {
			unarmed = 0
		}
		if *signal != 0 || newPolls == polls || unarmed == spareIntervals || maxIntervals <= 0 {
			break
		}
		polls, arms = newPolls, newArms
	}
	sys.EndBlocking()
	return polls, arms
}

// pollForProgram is the poller until the work is done, the program is back or a tick is due.
// It never spins, and leaves users' operators to the program's own threads.
func (n *Network) pollForProgram(due time.Time) {
	e := n.engine
	w := waiter{engine: e, poller: true, progressThread: true}
	e.hasPoller, n.threadPolls = true, true
	for back := false; !back && n.needsProgressThread() && e.halted == nil && time.Now().Before(due); {
		asleep := !e.poll(nil) && w.beforeSleep()
		polls := n.conns.Polls
		n.handleEvents()
		if asleep {
			limit := int64(min(uint64(w.sleepLimit), uint64(max(time.Until(due), 1)))) // -1 is no limit
			sleep := e.Node.PrepareSleep(n.conns.Descriptors())
			e.Unlock()
			sleep.Block(limit)
			e.Lock()
			w.afterSleep()
		} else if e.Contended() {
			e.HandOver()
		}
		back = n.conns.Polls != polls
	}
	n.threadPolls = false
	w.leave()
}

// pollForAbsentProgram handles what has arrived, unless a caller is there to do so.
func (e *Engine) pollForAbsentProgram() {
	for range pollsInTick {
		if e.hasPoller || !e.poll(nil) {
			break
		}
	}
}

func (n *Network) tick(period, silence time.Duration) {
	e := n.engine
	if e.FaultTolerant {
		n.checkLosses()
	}
	e.pollForAbsentProgram()
	// The kernel watches over sockets. Ticks are counted, so that a job that was suspended is not taken for silent.
	for i := 0; i < n.conns.Conns.Len && n.conns.HasFabric() && silence > 0; i++ {
		switch c := n.conns.Conns.At(i); {
		case c.State == netconn.OnSocket || c.State == netconn.Closed:
		case c.State == netconn.OnFabric && time.Duration(c.SilentTicks)*period >= silence:
			n.disconnect(e.link(c.Peer), fmt.Errorf("nothing has come from it for %v (the silence setting)", silence))
		default:
			c.SilentTicks++
			if c.State == netconn.OnFabric && c.SilentTicks == int(silence/2/period) {
				n.connector.Silent(int(c.Peer))
			}
			if n.ticks%uint32(silence/4/period) == 0 && c.Drained() {
				e.link(c.Peer).signal(packet.Heartbeat)
			}
		}
	}
	n.ticks++
	if e.links.Len > e.worldSize {
		n.reportAwaitedInVain()
	}
}
