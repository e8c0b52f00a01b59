package launch

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// AgentName is the name under which Run starts its own executable again. That
// process must call Agent.
const AgentName = "tutti-agent"

// guard runs a job on this machine alone, given each program's ranks, or 0 for the default.
func (j *Job) guard(counts []int) int {
	if j.above != nil {
		return j.runSpawned(counts)
	}
	agent, lifeline, err := j.startAgent(counts)
	if err != nil {
		fmt.Fprintln(os.Stderr, "tutti: cannot start the job:", err)
		return statusFailed
	}
	signals := userSignals()
	go func() {
		for sig := range signals {
			_, _ = unix.Write(lifeline, []byte{byte(sig.(syscall.Signal))}) // fails only once the agent has gone
		}
	}()

	_, status, _ := wait(agent)
	code, how := ending(status)
	if status.Signaled() {
		sweep(nil)
		fmt.Fprintln(os.Stderr, "tutti: the job's agent", how)
	}
	return code
}

func (j *Job) startAgent(counts []int) (pid, lifeline int, err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		return 0, 0, err
	}
	defer unix.Close(ends[0])

	// Each time that a process with threads outgrows its table of descriptors, the
	// kernel stalls it for milliseconds. A high number for the lifeline sizes the
	// agent's table while it has only one thread.
	ranks, words := 0, []string{}
	for _, count := range counts {
		ranks, words = ranks+count, append(words, strconv.Itoa(count))
	}
	const scratch = 4 // ForkExec moves descriptors through the numbers above the table
	files := childFiles(min(descriptorsFor(ranks), descriptorLimit()-scratch))
	files[len(files)-1] = uintptr(ends[0])
	pid, err = forkAgent(files, j.inherited, append([]string{strings.Join(words, ",")}, j.args...)...)
	return pid, ends[1], err
}

// forkAgent starts an agent whose way back to this process is the last of its files.
func forkAgent(files []uintptr, env []string, args ...string) (int, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	if err := adoptOrphans(); err != nil {
		return 0, err
	}
	argv := append([]string{AgentName, strconv.Itoa(len(files) - 1)}, args...)
	return syscall.ForkExec(self, argv, &syscall.ProcAttr{Env: env, Files: files})
}
