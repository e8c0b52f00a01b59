// Package environ works on environments, which are lists of NAME=VALUE in which the last entry for a name wins.
package environ

import (
	"slices"
	"strings"
)

// Name returns the NAME of an entry.
func Name(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return name
}

// Merge joins environments, and keeps only the last entry for each name.
func Merge(lists ...[]string) (env []string) {
	index := map[string]int{}
	for _, entry := range slices.Concat(lists...) {
		if i, seen := index[Name(entry)]; seen {
			env[i] = entry
		} else {
			index[Name(entry)] = len(env)
			env = append(env, entry)
		}
	}
	return env
}

// Getenv returns a function like os.Getenv that reads env.
func Getenv(env []string) func(string) string {
	return func(name string) string {
		for _, entry := range slices.Backward(env) {
			if rest, found := strings.CutPrefix(entry, name); found && strings.HasPrefix(rest, "=") {
				return rest[1:]
			}
		}
		return ""
	}
}

// Index is Getenv for many look-ups.
func Index(env []string) func(string) string {
	values := make(map[string]string, len(env))
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = value
	}
	return func(name string) string { return values[name] }
}

// Without returns a copy of env that lacks the variables for whose names drop is true.
func Without(env []string, drop func(name string) bool) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return drop(Name(entry)) })
}

// Patterns for the variables that must not be copied from mpirun's host to another.
var (
	// hostVariables describe one host, or one login to it.
	hostVariables = strings.Fields(`HOSTNAME HOST DISPLAY XAUTHORITY SSH_* XDG_RUNTIME_DIR XDG_SESSION_* DBUS_SESSION_BUS_ADDRESS KRB5CCNAME
		SLURMD_NODENAME SLURM_TOPOLOGY_ADDR* SLURM_CPUS_ON_NODE SLURM_GPUS_ON_NODE SLURM_JOB_GPUS`)
	// A batch system may set nodeVariables for each node: the job's GPUs, its Slingshot credentials, and PBS's task.
	nodeVariables = strings.Fields(`CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES GPU_DEVICE_ORDINAL ZE_AFFINITY_MASK
		SLINGSHOT_* PBS_NODENUM PBS_TASKNUM PBS_MOMPORT`)
	userVariables = strings.Fields("HOME USER LOGNAME")
	// taskVariables describe the Slurm task that runs mpirun or an agent, and are wrong for a rank.
	taskVariables = strings.Fields("SLURM_PROCID SLURM_LOCALID SLURM_NODEID SLURM_GTIDS SLURM_TASK_PID SLURM_CPU_BIND*")
)

// Matches reports whether a name is among the patterns, in which a last * stands for any ending.
func Matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		start, open := strings.CutSuffix(pattern, "*")
		return name == pattern || open && strings.HasPrefix(name, start)
	})
}

// Login says how mpirun reached a remote host.
type Login struct {
	Batch     bool // through a batch system's starter
	OtherUser bool
}

// HostSpecific reports whether the remote host keeps its own value of a variable.
func (l Login) HostSpecific(name string) bool {
	return Matches(hostVariables, name) || l.Batch && Matches(nodeVariables, name) || l.OtherUser && Matches(userVariables, name)
}

// Adapt returns mpirun's environment with the host-specific variables taken from own, the remote host's environment.
// Not every starter carries variables, so mpirun's value stays where the batch system has set none.
func (l Login) Adapt(mpirun, own []string) []string {
	getOwn := Getenv(own)
	replaced := func(name string) bool {
		return l.HostSpecific(name) && (!Matches(nodeVariables, name) || getOwn(name) != "")
	}
	return slices.Concat(
		Without(mpirun, func(name string) bool { return replaced(name) || Matches(taskVariables, name) }),
		Without(own, func(name string) bool { return !l.HostSpecific(name) }))
}
