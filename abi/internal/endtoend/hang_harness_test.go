package endtoend

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tutti-mpi/tutti/internal/rig"
)

// concurrentTests runs tests that mostly sleep, more at once than there are cores.
type concurrentTests struct {
	t *testing.T
	sync.WaitGroup
}

func (s *concurrentTests) run(name string, test func(*testing.T)) {
	s.Go(func() { s.t.Run(name, test) })
}

// hasLines checks for lines, in which @mark stands for the place of that mark in a source file, and * for anything.
func hasLines(t *testing.T, r result, source string, lines ...string) {
	t.Helper()
	if strings.Contains(r.stderr, "libfabric.so") {
		missing(t, "%s", r.stderr)
	}
	places := placesIn(t, source)
	for _, line := range lines {
		line = places(line)
		if !regexp.MustCompile(`(?m)^tutti: +` + strings.ReplaceAll(regexp.QuoteMeta(line), `\*`, ".*") + "$").MatchString(r.stderr) {
			t.Errorf("no line %q in %v", line, r)
		}
	}
}

// A runningJob can be looked at and signalled.
type runningJob struct {
	*exec.Cmd
	folder string
}

func startJob(t *testing.T, args ...string) runningJob {
	ctx, cancel := context.WithTimeout(context.Background(), deadline)
	j := runningJob{exec.CommandContext(ctx, mpirun, args...), t.TempDir()}
	stdout, _ := os.Create(j.folder + "/stdout") // without them no test passes
	stderr, _ := os.Create(j.folder + "/stderr")
	defer stdout.Close()
	defer stderr.Close()
	j.Stdout, j.Stderr = stdout, stderr
	j.Env, j.SysProcAttr = append(os.Environ(), j.mark()), &syscall.SysProcAttr{Setpgid: true}
	t.Cleanup(func() { cancel(); _ = j.Wait() })
	if err := j.Start(); err != nil {
		t.Fatal(err)
	}
	rig.Eventually(t, func() error { // until its runtime has started, any signal would kill it
		if threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", j.Process.Pid)); len(threads) < 2 {
			return fmt.Errorf("mpirun is not running: %v", j.soFar())
		}
		return nil
	})
	return j
}

// mark is in the environment of each of the job's processes.
func (j runningJob) mark() string { return "MARK=" + j.folder }

func (j runningJob) soFar() result {
	stdout, _ := os.ReadFile(j.folder + "/stdout")
	stderr, _ := os.ReadFile(j.folder + "/stderr")
	return result{status: j.ProcessState.ExitCode(), stdout: string(stdout), stderr: string(stderr)}
}

func (j runningJob) wait() result {
	_ = j.Wait() // the status tells
	return j.soFar()
}

// awaitText calls again repeatedly until the job's standard error has a text.
func (j runningJob) awaitText(t *testing.T, text string, again func()) {
	t.Helper()
	rig.Eventually(t, func() error {
		if r := j.soFar(); !strings.Contains(r.stderr, text) {
			again()
			return fmt.Errorf("no %q in %v", text, r)
		}
		return nil
	})
}

// longerThanHangDetection is longer than it takes to find a hang.
const longerThanHangDetection = 3 * time.Second

func mpirunWith(flags []string, args ...string) result {
	return execute(deadline, nil, slices.Concat([]string{mpirun}, flags, args)...)
}
