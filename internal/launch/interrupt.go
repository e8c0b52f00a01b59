package launch

import (
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/procfs"
)

// A node's part in the grace period: it gives the signal to its processes, waits for those that
// survive it, and then ends the rest. grace.go has the supervisor's part.
//
// An MPI program gets the signal before its wrappers do. Else a wrapper would pass it on a second time, or kill
// the program, as Python's subprocess.run does. The wrappers are stopped meanwhile, so that none goes on to its
// next command. Their other children, such as tee, are left running unless they have a handler.
// So are those that read what the program writes, whose end would give it SIGPIPE.

const (
	// exitPoll is the time between looks at processes that are not the agent's children.
	exitPoll = 20 * time.Millisecond
	// pipelineDrain is how long the rest of a pipeline has to end by itself after the program has.
	pipelineDrain = 200 * time.Millisecond
)

// interruption is the state of that on a node.
type interruption struct {
	signal syscall.Signal
	hadIt  map[int]bool // processes, by number

	handling []procfs.Process // have had the signal, and may be acting on it
	programs []wrappedProgram // that are still running
	stopped  *sync.Map        // its keys are the numbers of the wrappers that are stopped
}

type wrappedProgram struct {
	procfs.Process
	wrappers []procfs.Process // nearest first; they get the signal when the program has ended
}

// interrupt starts the grace period, unless the node has been told to end already.
func (n *node) interrupt(sig syscall.Signal) {
	if n.stopped.Load() || n.interrupted.Swap(true) {
		return
	}
	n.stopped.Store(true)
	deadline := time.AfterFunc(n.grace+killDelay, func() { n.stop(kill) }) // in case the supervisor is out of reach
	go func() {
		i := &interruption{signal: sig, hadIt: map[int]bool{}, stopped: &n.stoppedWrappers}
		caught := i.begin(n, n.delivery.await(sig))
		tell := sync.OnceFunc(func() { n.tell(graceUse{Caught: caught, Running: len(i.handling) > 0}) })
		for began := time.Now(); i.update(); within(exitPoll, n.empty) {
			if time.Since(began) > killDelay {
				tell()
			}
		}
		tell()
		if !within(pipelineDrain, n.empty) {
			for _, p := range n.processes(nil) {
				i.send(p)
			}
			n.stop(terminate)
		}
		<-n.empty
		deadline.Stop()
	}()
}

// begin sends the first signals. It reports whether an MPI program has a handler.
func (i *interruption) begin(n *node, hasHad func(procfs.Process) bool) (caught bool) {
	n.forking.Lock()
	defer n.forking.Unlock()
	later := map[int]bool{}     // wrappers, and what they have started besides the program
	isWrapper := map[int]bool{} // by process number
	isProgram := map[int]bool{}
	written := map[string]bool{} // the programs' pipes: true for standard output and error
	for _, c := range n.byRank {
		program, alive := c.program()
		if !alive {
			continue
		}
		isProgram[program.PID], caught = true, caught || program.Catches(i.signal)
		notePipes(program, written)
		w := wrappedProgram{Process: program}
		if !program.Ignores(i.signal) && !program.Traced() {
			w.wrappers = program.Ancestors()
		}
		for _, wrapper := range slices.Backward(w.wrappers) {
			later[wrapper.PID], isWrapper[wrapper.PID] = true, true
			if !wrapper.ReadsOutputOf(program) {
				i.stopped.Store(wrapper.PID, nil)
				_ = unix.Kill(wrapper.PID, unix.SIGSTOP) // it may just have exited
			}
		}
		i.programs = append(i.programs, w)
	}
	// A spawned job's launcher sees to its own processes, and hears of a signal to the ranks' group by itself.
	launchers := n.spawnedLaunchers()
	all := n.processes(func(p procfs.Process) bool { return launchers[p.Parent] })
	for _, p := range all {
		i.hadIt[p.PID] = hasHad(p) || launchers[p.PID] && hasHad(procfs.Process{Group: n.delivery.group})
		readsOutput, readsProgram := written[p.File(unix.Stdin)]
		if !isProgram[p.PID] && (readsOutput || (readsProgram || later[p.Parent]) && !p.Catches(i.signal)) {
			later[p.PID] = true
		}
		switch {
		case isWrapper[p.PID]:
		case !isProgram[p.PID] && n.byPID[p.PID] == nil && inBackground(p) && p.Ignores(i.signal):
		case i.hadIt[p.PID]: // it has survived; if it ignores the signal, its handler may have seen to that
			i.handling = append(i.handling, p)
		case !later[p.PID]:
			i.send(p)
		}
	}
	if all == nil { // /proc is another namespace's
		for pid := range n.byPID {
			_ = unix.Kill(pid, i.signal)
		}
	}
	return caught
}

// notePipes adds those that a program has open, apart from its standard input, and marks its standard output and error.
func notePipes(program procfs.Process, pipes map[string]bool) {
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
	if !i.hadIt[p.PID] {
		i.hadIt[p.PID] = true
		_ = unix.Kill(p.PID, i.signal) // it may just have exited
	}
	if !p.Ignores(i.signal) {
		i.handling = append(i.handling, p)
	}
}

// update signals the wrappers of the programs that have ended, and reports whether anything is left to wait for.
func (i *interruption) update() bool {
	i.programs = slices.DeleteFunc(i.programs, func(program wrappedProgram) bool {
		if program.Alive() {
			return false
		}
		wrappers := slices.DeleteFunc(program.wrappers, func(p procfs.Process) bool { return !p.Alive() })
		for _, wrapper := range wrappers {
			i.send(wrapper)
		}
		for _, wrapper := range wrappers {
			if _, stopped := i.stopped.LoadAndDelete(wrapper.PID); stopped {
				_ = unix.Kill(wrapper.PID, unix.SIGCONT)
			}
		}
		return true
	})
	i.handling = slices.DeleteFunc(i.handling, func(p procfs.Process) bool { return !p.Alive() })
	return len(i.programs)+len(i.handling) > 0
}
