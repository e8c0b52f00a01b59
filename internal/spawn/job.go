package spawn

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/machine"
)

// Job is a spawned job that is starting, as the spawning rank sees it.
type Job struct {
	startup *pmi.Line
	pid     int
}

// Start runs the launcher, from the calling thread so that the ranks get its signal mask. It first calls
// adopt, which takes over one end of the parent connection, and returns the CPUs to run on or nil.
func Start(programs []Program, environ []string, adopt func(parent int) (cpus []int, err error)) (*Job, error) {
	launcher, err := findLauncher()
	if err != nil {
		return nil, err
	}
	null, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	parent, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	defer unix.Close(parent[1])
	cpus, err := adopt(parent[0])
	if err != nil {
		return nil, err
	}
	startup, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	defer unix.Close(startup[1])
	j := &Job{startup: pmi.NewLine(startup[0])}
	j.pid, err = machine.ForkOn(cpus, launcher, append([]string{LauncherName}, encode(programs)...), &syscall.ProcAttr{
		Env: environ, Files: []uintptr{null.Fd(), 1, 2, ParentFD: uintptr(parent[1]), StartupFD: uintptr(startup[1])},
	})
	if err != nil {
		j.startup.Close()
		return nil, fmt.Errorf("cannot run Tutti's launcher, %s: %w", launcher, err)
	}
	return j, nil
}

// findLauncher returns the launcher of the installation that this code was loaded from, as lib/tutti/core.so.
// A Go program has this code in itself, and belongs to no installation.
func findLauncher() (string, error) {
	maps, err := os.ReadFile("/proc/self/maps")
	here := reflect.ValueOf(Start).Pointer()
	for line := range strings.Lines(string(maps)) {
		var low, high uintptr
		if _, bad := fmt.Sscanf(line, "%x-%x", &low, &high); bad == nil && low <= here && here < high {
			_, path, _ := strings.Cut(line, "/")
			if self, _ := os.Readlink("/proc/self/exe"); self == "/"+strings.TrimSuffix(path, "\n") {
				return findLauncherOfGoProgram()
			}
			return filepath.Join("/", filepath.Dir(path), "../../bin/tutti"), nil
		}
	}
	return "", fmt.Errorf("cannot find where Tutti is installed: %w", cmp.Or(err, os.ErrNotExist))
}

// findLauncherOfGoProgram returns the launcher that has started this process, or else the one on the PATH.
func findLauncherOfGoProgram() (string, error) {
	if parent, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", os.Getppid())); filepath.Base(parent) == "tutti" {
		return parent, nil
	}
	if path, err := exec.LookPath("tutti"); err == nil {
		return path, nil
	}
	return "", errors.New("a Go program that mpirun has not started itself needs the command tutti on its PATH")
}

// ServePort gives the launcher the name of a port, which open returns. Then it waits for the
// launcher to fail or exit, and says why. Call it once, and in any case report whether the ranks have joined.
func (j *Job) ServePort(open func(far bool) (name string, err error)) error {
	why := errors.New("the launcher has exited")
	m := j.startup.Receive()
	if m.Get("cmd") == "port" {
		name, err := open(m.Number("far") != 0)
		if err != nil {
			why = err
			j.ReportJoin(false)
		} else {
			j.startup.Send(pmi.Done("name", name))
		}
		m = j.startup.Receive()
	}
	if m.Get("cmd") == "failed" {
		why = errors.New(m.Text("why"))
	}
	go func() {
		for j.startup.Receive() != nil { //nolint:revive // until it exits
		}
		j.startup.Close()
		_, _ = unix.Wait4(j.pid, nil, 0, nil) // the program may have reaped it
	}()
	return why
}

// ReportJoin tells the launcher whether its ranks have joined their parents. If not, it ends them, and the parent job goes on.
func (j *Job) ReportJoin(joined bool) {
	if joined {
		j.startup.Send(pmi.Message{"cmd", "joined"})
	} else {
		j.startup.Send(pmi.Message{"cmd", "abandoned"})
	}
}
