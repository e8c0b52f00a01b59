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
	"github.com/tutti-mpi/tutti/internal/launch/environ"
	"github.com/tutti-mpi/tutti/internal/launch/hosts"
	"github.com/tutti-mpi/tutti/internal/launch/proc"
	"github.com/tutti-mpi/tutti/internal/settings"
)

const (
	// RelayFlag is the only argument of the process that ssh or srun starts. That process must call Relay.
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

// startRelay starts the relay of another host, where Tutti must have the same path as here.
func startRelay(job *cli.Job, node hosts.Node, srun bool) (*child, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	argv, env := sshCommand(node, &job.Settings, self), job.Env
	if srun {
		argv, env = srunCommand(node, self), srunEnviron(env)
	}
	if len(argv) == 0 {
		return nil, errors.New("the ssh setting names no command")
	}
	path, err := proc.FindProgram(argv[0], "", environ.Getenv(env)("PATH"))
	if err != nil {
		return nil, err
	}
	return startChild(filepath.Base(path), func(channel, stderr uintptr) (int, error) {
		parentDeath := unix.SIGTERM // on which srun cancels its step
		if !srun {
			// A batch system signals every process of a job, and the link must last through the grace period.
			defer proc.BlockSignals(proc.SignalSet(proc.TerminationSignals...))()
			parentDeath = unix.SIGKILL
		}
		pid, err := syscall.ForkExec(path, argv, &syscall.ProcAttr{
			Env: env, Files: []uintptr{channel, channel, stderr},
			// In a session of its own, Ctrl-C and Ctrl-Z leave the channel up, and a password prompt fails rather than hangs.
			Sys: &syscall.SysProcAttr{Setsid: true, Pdeathsig: parentDeath},
		})
		if err != nil {
			return 0, &proc.StartError{Program: argv[0], Cause: err}
		}
		return pid, nil
	})
}

// sshCommand returns the command that runs the relay. Package hosts has refused any name that could be taken for an option.
func sshCommand(node hosts.Node, values *settings.Values, self string) []string {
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
	return append(argv, node.Name, "exec '"+strings.ReplaceAll(self, "'", `'\''`)+"' "+RelayFlag)
}

// srunCommand asks for a step of one task, which gets all that the job has on the node.
func srunCommand(node hosts.Node, self string) []string {
	return []string{
		"srun", "--nodes=1", "--ntasks=1", "--nodelist=" + node.Name, "--cpu-bind=none", "--mpi=none",
		"--export=ALL", "--chdir=/", "--job-name=" + proc.AgentName, "--quiet", self, RelayFlag,
	}
}

// srunEnviron keeps only those of Slurm's variables that srun needs to find the job. The
// others would shape the step, or change what becomes of its input and output.
func srunEnviron(env []string) []string {
	kept := []string{"SLURM_JOB_ID", "SLURM_JOBID", "SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_WORKING_CLUSTER", "SLURM_NETWORK"}
	env = environ.Without(env, func(name string) bool {
		return (strings.HasPrefix(name, "SLURM_") || strings.HasPrefix(name, "SRUN_")) && !slices.Contains(kept, name)
	})
	return append(env, "SLURM_OVERLAP=1") // an old srun would refuse the flag --overlap
}
