package agent

import (
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/launch/message"
	"github.com/tutti-mpi/tutti/internal/launch/proc"
	"github.com/tutti-mpi/tutti/internal/procfs"
)

const (
	// exitPoll is the time between checks on processes that are not the agent's children.
	exitPoll = 20 * time.Millisecond
	// pipelineDrain is how long the rest of a pipeline has to end by itself after the MPI program has.
	pipelineDrain = 200 * time.Millisecond
)

// interruption is one host's grace period. The agent passes the termination signal to its
// processes, waits for those that survive it, and then ends the rest.
//
// An MPI program gets the signal before its wrappers do. Otherwise a wrapper would pass it on a second time, or kill
// the program, as Python's subprocess.run does. The wrappers are stopped meanwhile, so that none goes on to its next
// command. Their other children, such as tee, get the signal last unless they have a handler. So do the processes
// that read what the program writes, since their end would give it SIGPIPE.
type interruption struct {
	agent     *Agent
	signal    syscall.Signal
	signalled map[int]bool     // by process ID
	handling  []procfs.Process // those that have had the signal, and may be acting on it
	programs  []wrappedProgram // the MPI programs that are still running
}

type wrappedProgram struct {
	procfs.Process
	wrappers []procfs.Process // nearest first; they get the signal when the program has ended
}

// interrupt starts the grace period, unless the agent has been told to end the job already.
func (a *Agent) interrupt(sig syscall.Signal) {
	if a.stopping.Load() || a.interrupted.Swap(true) {
		return
	}
	a.stopping.Store(true)
	deadline := time.AfterFunc(a.job.Settings.Grace+proc.KillDelay, func() { a.stop(message.Kill) }) // in case the supervisor is out of reach
	go func() {
		i := &interruption{agent: a, signal: sig, signalled: map[int]bool{}}
		caught := i.begin(a.signals.await(sig))
		report := sync.OnceFunc(func() { a.send(message.GraceStatus{Caught: caught, Running: len(i.handling) > 0}) })
		for began := time.Now(); i.update(); proc.Within(exitPoll, a.allExited) {
			if time.Since(began) > proc.KillDelay {
				report()
			}
		}
		report()
		if !proc.Within(pipelineDrain, a.allExited) {
			for _, p := range a.descendants(nil) {
				i.send(p)
			}
			a.stop(message.Terminate)
		}
		<-a.allExited
		deadline.Stop()
	}()
}

// begin stops the wrappers and sends the first signals. It reports whether an MPI program has a handler.
func (i *interruption) begin(reached func(procfs.Process) bool) (caught bool) {
	a := i.agent
	a.forkMu.Lock()
	defer a.forkMu.Unlock()
	// These are by process ID. The deferred processes are the wrappers, and what they have started besides the programs.
	isProgram, isWrapper, deferred := map[int]bool{}, map[int]bool{}, map[int]bool{}
	pipes := map[string]bool{} // those that the programs may write to: true for their standard output and error
	for _, r := range a.ranks {
		program, running := r.program()
		if !running {
			continue
		}
		isProgram[program.PID] = true
		caught = caught || program.Catches(i.signal)
		addPipes(program, pipes)
		w := wrappedProgram{Process: program}
		if !program.Ignores(i.signal) && !program.Traced() {
			w.wrappers = program.Ancestors()
		}
		for _, wrapper := range slices.Backward(w.wrappers) {
			deferred[wrapper.PID], isWrapper[wrapper.PID] = true, true
			if !wrapper.ReadsOutputOf(program) {
				a.pausedWrappers.Store(wrapper.PID, nil)
				_ = unix.Kill(wrapper.PID, unix.SIGSTOP) // it may just have exited
			}
		}
		i.programs = append(i.programs, w)
	}
	// A spawned job's launcher sees to its own processes, and learns of a signal to the ranks' group by itself.
	launchers := a.spawned.pids()
	all := a.descendants(func(p procfs.Process) bool { return launchers[p.Parent] })
	for _, p := range all {
		i.signalled[p.PID] = reached(p) || launchers[p.PID] && reached(procfs.Process{Group: a.signals.group})
		readsOutput, readsProgram := pipes[p.File(unix.Stdin)]
		if !isProgram[p.PID] && (readsOutput || (readsProgram || deferred[p.Parent]) && !p.Catches(i.signal)) {
			deferred[p.PID] = true
		}
		switch {
		case isWrapper[p.PID]:
		case !isProgram[p.PID] && a.byPID[p.PID] == nil && inBackground(p) && p.Ignores(i.signal):
		case i.signalled[p.PID]: // it has survived; if it ignores the signal now, its handler may have set that
			i.handling = append(i.handling, p)
		case !deferred[p.PID]:
			i.send(p)
		}
	}
	if all == nil { // /proc is another namespace's
		for pid := range a.byPID {
			_ = unix.Kill(pid, i.signal)
		}
	}
	return caught
}

// addPipes adds the pipes that a program has open, apart from its standard input, and marks its standard output and error.
func addPipes(program procfs.Process, pipes map[string]bool) {
	stdin, stdout, stderr := program.File(unix.Stdin), program.File(unix.Stdout), program.File(unix.Stderr)
	for _, file := range program.Files() {
		if strings.HasPrefix(file, "pipe:") && file != stdin {
			pipes[file] = pipes[file] || file == stdout || file == stderr
		}
	}
}

// inBackground reports whether a process ignores just the signals that a script's "command &" does.
func inBackground(p procfs.Process) bool {
	return p.Ignores(unix.SIGINT) && p.Ignores(unix.SIGQUIT) && !p.Ignores(unix.SIGTERM)
}

// send gives a process the signal, unless it has had it.
func (i *interruption) send(p procfs.Process) {
	if !i.signalled[p.PID] {
		i.signalled[p.PID] = true
		_ = unix.Kill(p.PID, i.signal) // it may just have exited
	}
	if !p.Ignores(i.signal) {
		i.handling = append(i.handling, p)
	}
}

// update signals and resumes the wrappers of the programs that have ended, and reports whether anything is left to wait for.
func (i *interruption) update() bool {
	ended := func(p procfs.Process) bool { return !p.Alive() }
	i.programs = slices.DeleteFunc(i.programs, func(program wrappedProgram) bool {
		if program.Alive() {
			return false
		}
		wrappers := slices.DeleteFunc(program.wrappers, ended)
		for _, wrapper := range wrappers {
			i.send(wrapper)
		}
		for _, wrapper := range wrappers {
			_, paused := i.agent.pausedWrappers.LoadAndDelete(wrapper.PID)
			if paused {
				_ = unix.Kill(wrapper.PID, unix.SIGCONT)
			}
		}
		return true
	})
	i.handling = slices.DeleteFunc(i.handling, ended)
	return len(i.programs)+len(i.handling) > 0
}
