package remote

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/launch/cli"
	"github.com/tutti-mpi/tutti/internal/launch/hosts"
	"github.com/tutti-mpi/tutti/internal/launch/proc"
	"github.com/tutti-mpi/tutti/internal/settings"
)

const (
	// RelayFlag is the first argument of the process that a starter runs. That process must call Relay.
	RelayFlag = "--tutti-relay"
	// LinkedAgent is the second argument of an agent that gets its job over a link. That process must call Connect.
	LinkedAgent = "linked"
)

// startAgent starts this host's agent, which inherits this process's standard input if keepStdin is set.
func startAgent(keepStdin bool) (*child, error) {
	return startChild("its agent", func(channel, stderr uintptr) (int, error) {
		files := proc.ChildFiles(0)
		files[1], files[2], files[len(files)-1] = stderr, stderr, channel
		if !keepStdin {
			files[0] = proc.Closed // Go opens /dev/null in its place
		}
		return proc.StartAgent(files, os.Environ(), LinkedAgent)
	})
}

// startRelay starts the relay of another host, with a link over the starter's standard input and output. Tutti must
// have the same path there as here.
func (t *Tree) startRelay(job *cli.Job, node hosts.Node, starter settings.Starter) (*child, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	argv := sshCommand(node, &job.Settings)
	if starter == settings.Qrsh {
		argv = []string{"qrsh", "-inherit", node.Name}
	}
	if len(argv) == 0 {
		return nil, errors.New("the ssh setting names no command")
	}
	return t.startStarter(append(argv, shellCommand(self, RelayFlag)), job.Env, false)
}

// startStarter starts ssh or a batch system's starter. If merged is set, its standard error goes to the channel too.
func (t *Tree) startStarter(argv, env []string, merged bool) (*child, error) {
	path, err := findStarter(argv[0], env)
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return startChild(filepath.Base(path), func(channel, stderr uintptr) (int, error) {
		parentDeath := unix.SIGTERM // on which srun cancels its step
		if argv[0] != string(settings.Srun) {
			// A batch system signals every process of a job, and the link must last through the grace period.
			defer proc.BlockSignals(proc.SignalSet(proc.TerminationSignals...))()
			parentDeath = unix.SIGKILL
		}
		if merged {
			stderr = channel
		}
		pid, err := syscall.ForkExec(path, argv, &syscall.ProcAttr{
			Env: env, Files: []uintptr{channel, channel, stderr},
			// In a session of its own, Ctrl-C and Ctrl-Z leave the channel up, and a password prompt fails rather than hangs.
			Sys: &syscall.SysProcAttr{Setsid: true, Pdeathsig: parentDeath},
		})
		if err != nil {
			return 0, &proc.StartError{Program: argv[0], Cause: err}
		}
		t.starters[pid] = true
		return pid, nil
	})
}

// shellCommand returns the text with which a remote shell runs a program. No argument may need quotes.
func shellCommand(argv ...string) string {
	return "exec '" + strings.ReplaceAll(argv[0], "'", `'\''`) + "' " + strings.Join(argv[1:], " ")
}

// sshCommand returns the words that come before the remote command. Package hosts has refused any name that could be taken for an option.
func sshCommand(node hosts.Node, values *settings.Values) []string {
	first, _, _ := strings.Cut(values.SSH, " : ") // Open MPI takes a list of commands to try
	argv := strings.Fields(first)
	if len(argv) == 0 {
		return nil
	}
	// Slurm puts this word, which is meant for srun, in Intel MPI's variable.
	argv = append(argv, slices.DeleteFunc(strings.Fields(values.SSHArgs), func(word string) bool { return word == "--external-launcher" })...)
	if filepath.Base(argv[0]) == "ssh" {
		argv = append(argv, "-x", "-T") // a terminal would alter the frames
	}
	if node.User != "" {
		node.Name = node.User + "@" + node.Name
	}
	return append(argv, node.Name)
}
