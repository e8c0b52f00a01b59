package agent

import (
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/launch/message"
	"github.com/tutti-mpi/tutti/internal/launch/proc"
	"github.com/tutti-mpi/tutti/internal/procfs"
)

// In a fault-tolerant job a rank has died if its MPI program goes after it has declared itself survivable, and before
// it finalizes or aborts. The agent announces that to its own ranks at once, and the supervisor has the other agents do so.

// mortality is the part of a rank's state that only such a job has.
type mortality struct {
	survivable atomic.Bool
	dead       atomic.Bool
	watched    sync.WaitGroup // counts its MPI programs behind a wrapper, until their end has been dealt with
}

// handleSurvivable takes a rank's DeclareSurvivable.
func (a *Agent) handleSurvivable(r *rank, c *conn) {
	a.forkMu.RLock()
	wrapped := c.Sender != r.pid
	a.forkMu.RUnlock()
	program := r.initializer.Load()
	if a.announcer == nil || program == nil {
		a.send(message.PMIViolation{Rank: r.number, How: "asked for fault tolerance, which the job does not have"})
		return
	}
	if wrapped {
		r.watched.Add(1)
	}
	r.survivable.Store(true)
	if wrapped {
		go a.watchProgram(r, c, program, proc.WatchExit(*program))
	}
	a.send(message.Idle{Rank: r.number}) // only now, since others may have been waiting to leave a wrapper's last program
	a.survivableOnce.Do(func() { a.send(message.Survivable{}) })
	a.reply(r.number, pmi.Done())
}

// watchProgram waits for the end of an MPI program behind a wrapper.
func (a *Agent) watchProgram(r *rank, c *conn, program *procfs.Process, gone <-chan struct{}) {
	defer r.watched.Done()
	<-gone
	if r.survivable.Load() && r.initializer.Load() == program { // otherwise it has finalized
		c.drain()
		a.declareDead(r, true)
	}
}

// hasDied is for a rank whose wrapper has started another MPI program, perhaps before watchProgram has woken.
func (r *rank) hasDied() bool {
	if !r.survivable.Load() {
		return r.dead.Load()
	}
	_, running := r.program()
	return !running
}

// settleDeath is called when a rank's own process has ended. If that was a wrapper, the rank's MPI program goes with it.
func (a *Agent) settleDeath(r *rank, status unix.WaitStatus) {
	if !r.survivable.Load() && !r.dead.Load() {
		return
	}
	if wrapped := r.initializer.Load().PID != r.pid; wrapped {
		a.killProgram(r)
		r.watched.Wait()
		return
	}
	if !status.Signaled() { // an abort ends in an exit, and the survivors wait meanwhile
		a.mu.Lock()
		current := r.current
		a.mu.Unlock()
		current.drain()
	}
	a.declareDead(r, false)
}

// drain waits until what a program sent before it ended has been handled, since that may be an abort.
func (c *conn) drain() {
	c.EndInput()
	<-c.served
}

// declareDead takes a rank whose MPI program has gone.
func (a *Agent) declareDead(r *rank, wrapped bool) {
	if !r.survivable.Load() || a.jobEnding.Load() {
		return
	}
	a.announcer.announce(r.number)
	if wrapped {
		a.signals.sync() // if a signal to the whole job is the cause, the supervisor must learn of the signal first
	}
	a.send(message.Died{Rank: r.number, Wrapped: wrapped})
	r.dead.Store(true) // only now may a sample leave the rank out, or the others would seem stuck
	r.survivable.Store(false)
	if a.recorder != nil {
		a.recorder.Exited(r.index)
	}
}

func (a *Agent) killProgram(r *rank) {
	if program, running := r.program(); running {
		_ = unix.Kill(program.PID, unix.SIGKILL) // it may just have exited
	}
}

func (a *Agent) killRanks(c message.KillRanks) {
	for _, number := range c.Ranks {
		if r := a.ranks[number]; a.stage(r) == pmi.Initialized {
			a.killProgram(r)
		}
	}
}
