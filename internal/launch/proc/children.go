// Package proc has what all of the launcher's processes need to start, signal and wait for
// other processes: exit statuses, signal sets, descriptor tables and resource limits.
package proc

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/procfs"
)

// AgentName is the name under which the launcher runs its own executable as a host's agent.
const AgentName = "tutti-agent"

// KillDelay is the time from asking a process to end until killing it, unless there is a grace period.
const KillDelay = time.Second

// StartTime is when this process started. In the supervisor, it is the origin of the job's clock.
var StartTime = time.Now()

// StartAgent starts an agent. The last of files connects it to this process, and that descriptor's number is its first argument.
func StartAgent(files []uintptr, env []string, args ...string) (pid int, err error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	if err := AdoptOrphans(); err != nil {
		return 0, err
	}
	argv := append([]string{AgentName, strconv.Itoa(len(files) - 1)}, args...)
	return syscall.ForkExec(self, argv, &syscall.ProcAttr{Env: env, Files: files})
}

// AdoptOrphans makes this process a subreaper. Every process started from here then
// stays its descendant, even if its parent dies or it leaves the session.
func AdoptOrphans() error {
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}

// KillDescendants kills and reaps what a dead agent has left behind. It spares the processes in except, and their descendants.
func KillDescendants(except map[int]bool) {
	for again := true; again; {
		again = false
		found := procfs.Descendants(func(p procfs.Process) bool { return except[p.PID] })
		killed := slices.DeleteFunc(found, func(p procfs.Process) bool { return unix.Kill(p.PID, unix.SIGKILL) != nil })
		for _, p := range killed {
			_, _, err := Wait(p.PID) // its parent was reaped earlier in the list, so it is this process's child by now
			again = again || err == nil
		}
	}
}

// Wait reaps a child, or any child if pid is -1.
func Wait(pid int) (reaped int, status unix.WaitStatus, err error) {
	for {
		reaped, err = unix.Wait4(pid, &status, 0, nil)
		if !errors.Is(err, unix.EINTR) {
			return reaped, status, err
		}
	}
}

// Within waits up to limit to receive from done, and reports whether it did.
func Within(limit time.Duration, done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}

// Prefix returns the directory that holds Tutti's bin, include and lib, wherever it has been moved to.
func Prefix() (string, error) {
	self, err := os.Executable()
	return filepath.Dir(filepath.Dir(self)), err
}

// FindProgram finds a program that is to run in dir, or here if dir is empty. It looks along
// searchPath for a bare name, then in dir, then here. The path that it returns is valid in dir.
func FindProgram(name, dir, searchPath string) (string, error) {
	var folders []string
	if !strings.Contains(name, "/") {
		folders = filepath.SplitList(searchPath)
	}
	var candidates []string
	for _, folder := range append(folders, "") {
		file := name
		if folder != "" {
			file = folder + "/" + name
		}
		if dir != "" && !filepath.IsAbs(file) {
			file = dir + "/" + file
		}
		candidates = append(candidates, file)
	}
	if here, err := os.Getwd(); err == nil && dir != "" && !filepath.IsAbs(name) {
		candidates = append(candidates, here+"/"+name)
	}
	var cause error = unix.ENOENT
	for _, file := range candidates {
		if info, err := os.Stat(file); err == nil && info.IsDir() {
			cause = unix.EISDIR
		} else if err == nil {
			cause = unix.Access(file, unix.X_OK)
			if cause == nil {
				return file, nil
			}
		}
	}
	return "", &StartError{name, cause}
}
