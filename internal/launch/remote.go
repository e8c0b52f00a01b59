package launch

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/settings"
)

// RelayFlag is the only argument of the process that ssh or srun starts. That process must call Relay.
const RelayFlag = "--tutti-relay"

// startRemote starts the relay of another host, where Tutti has the same path as here.
func startRemote(to site, srun bool, values settings.Values, env []string) (*peer, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	argv := sshCommand(to, values, self)
	if srun {
		argv, env = srunCommand(to, self), srunEnviron(env)
	}
	if len(argv) == 0 {
		return nil, errors.New("the ssh setting names no command")
	}
	path, err := findProgram(argv[0], "", lookup(env)("PATH"))
	if err != nil {
		return nil, err
	}
	return startPeer(filepath.Base(path), func(channel, stderr uintptr) (int, error) {
		parentDeath := unix.SIGTERM // on which srun cancels its step
		if !srun {
			// A batch system signals every process of a job, and the link must last through the grace period.
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			defer blockSignals(signalSet(endingSignals...))()
			parentDeath = unix.SIGKILL
		}
		pid, err := syscall.ForkExec(path, argv, &syscall.ProcAttr{
			Env: env, Files: []uintptr{channel, channel, stderr},
			// Away from the terminal, Ctrl-C and Ctrl-Z leave the channel up, and a prompt fails rather than hangs.
			Sys: &syscall.SysProcAttr{Setsid: true, Pdeathsig: parentDeath},
		})
		if err != nil {
			return 0, &startError{argv[0], err}
		}
		return pid, nil
	})
}

// sshCommand counts on package hosts, which lets no name pass that could be an option.
func sshCommand(to site, values settings.Values, self string) []string {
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
	if to.User != "" {
		to.Name = to.User + "@" + to.Name
	}
	return append(argv, to.Name, "exec '"+strings.ReplaceAll(self, "'", `'\''`)+"' "+RelayFlag)
}

// srunCommand asks for a step of one task, which gets all that the job has on the node.
func srunCommand(to site, self string) []string {
	return []string{
		"srun", "--nodes=1", "--ntasks=1", "--nodelist=" + to.Name, "--cpu-bind=none", "--mpi=none",
		"--export=ALL", "--chdir=/", "--job-name=" + AgentName, "--quiet", self, RelayFlag,
	}
}

// srunEnviron keeps only those of Slurm's variables that lead to the job. The
// others would shape the step, or change what becomes of its input and output.
func srunEnviron(env []string) []string {
	kept := []string{"SLURM_JOB_ID", "SLURM_JOBID", "SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_WORKING_CLUSTER", "SLURM_NETWORK"}
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		return (strings.HasPrefix(entry, "SLURM_") || strings.HasPrefix(entry, "SRUN_")) && !slices.Contains(kept, nameOf(entry))
	})
	return append(env, "SLURM_OVERLAP=1") // not the flag, which an old srun would refuse
}
