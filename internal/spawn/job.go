package spawn

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/machine"
)

// Job is one that is starting.
type Job struct {
	line *pmi.Line
	pid  int
}

// Start runs the launcher, from the calling thread so that the ranks get its signal mask. It first
// calls hold, which takes one end of the tie over, and returns the CPUs to run on or nil.
func Start(programs []Program, environ []string, hold func(tie int) (cpus []int, err error)) (*Job, error) {
	launcher, err := findLauncher()
	if err != nil {
		return nil, err
	}
	null, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	tie, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	defer unix.Close(tie[1])
	cpus, err := hold(tie[0])
	if err != nil {
		return nil, err
	}
	line, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	defer unix.Close(line[1])
	j := &Job{line: pmi.NewLine(line[0])}
	j.pid, err = machine.ForkOn(cpus, launcher, append([]string{LauncherName}, encode(programs)...), &syscall.ProcAttr{
		Env: environ, Files: []uintptr{null.Fd(), 1, 2, TieFD: uintptr(tie[1]), LineFD: uintptr(line[1])},
	})
	if err != nil {
		j.line.Close()
		return nil, fmt.Errorf("cannot run Tutti's launcher, %s: %w", launcher, err)
	}
	return j, nil
}

// findLauncher returns that of the tree which this code was loaded from, as lib/tutti/core.so.
func findLauncher() (string, error) {
	maps, err := os.ReadFile("/proc/self/maps")
	here := reflect.ValueOf(Start).Pointer()
	for line := range strings.Lines(string(maps)) {
		var low, high uintptr
		if _, bad := fmt.Sscanf(line, "%x-%x", &low, &high); bad == nil && low <= here && here < high {
			_, path, _ := strings.Cut(line, "/")
			return filepath.Join("/", filepath.Dir(path), "../../bin/tutti"), nil
		}
	}
	return "", fmt.Errorf("cannot find where Tutti is installed: %w", cmp.Or(err, os.ErrNotExist))
}

// Attend gives the launcher the name of a port, which open returns. Then it waits for the
// launcher to fail or exit, and says why. It is called once, and Settle follows in any case.
func (j *Job) Attend(open func(far bool) (name string, err error)) error {
	why := errors.New("the launcher has exited")
	m := j.line.Receive()
	if m.Get("cmd") == "port" {
		name, err := open(m.Number("far") != 0)
		if err != nil {
			why = err
			j.Settle(false)
		} else {
			j.line.Send(pmi.Done("name", name))
		}
		m = j.line.Receive()
	}
	if m.Get("cmd") == "failed" {
		why = errors.New(m.Text("why"))
	}
	go func() {
		for j.line.Receive() != nil { //nolint:revive // until it exits
		}
		j.line.Close()
		_, _ = unix.Wait4(j.pid, nil, 0, nil) // the program may have reaped it
	}()
	return why
}

// Settle tells the launcher whether its ranks have joined their parents. If not, it ends them, and that is no failure of the job's.
func (j *Job) Settle(joined bool) {
	if joined {
		j.line.Send(pmi.Message{"cmd", "joined"})
	} else {
		j.line.Send(pmi.Message{"cmd", "abandoned"})
	}
}
