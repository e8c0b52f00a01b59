package launch

import (
	"os"
	"path"
	"slices"
	"strings"
)

// Patterns for the variables that describe one host, or one login to it.
var (
	hostVariables = strings.Fields(`HOSTNAME HOST DISPLAY XAUTHORITY SSH_* XDG_RUNTIME_DIR XDG_SESSION_* DBUS_SESSION_BUS_ADDRESS KRB5CCNAME
		SLURMD_NODENAME SLURM_TOPOLOGY_ADDR* SLURM_CPUS_ON_NODE SLURM_GPUS_ON_NODE SLURM_JOB_GPUS`)
	deviceVariables = strings.Fields("CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES GPU_DEVICE_ORDINAL") // Slurm sets them for each node
	userVariables   = strings.Fields("HOME USER LOGNAME")
	// These describe the Slurm task that mpirun or an agent is, and no rank.
	taskVariables = strings.Fields("SLURM_PROCID SLURM_LOCALID SLURM_NODEID SLURM_GTIDS SLURM_TASK_PID SLURM_CPU_BIND*")
)

func matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		match, _ := path.Match(pattern, name)
		return match
	})
}

func ofOneHost(name string, srun, otherUser bool) bool {
	return matches(hostVariables, name) || srun && matches(deviceVariables, name) || otherUser && matches(userVariables, name)
}

// environ returns mpirun's environment, with this host's own values for what differs between hosts.
func (s setup) environ() []string {
	if s.Home {
		return s.Env
	}
	own := func(entry string) bool { return ofOneHost(nameOf(entry), s.Srun, s.Sites[0].User != "") }
	return slices.Concat(
		slices.DeleteFunc(slices.Clone(s.Env), func(entry string) bool { return own(entry) || matches(taskVariables, nameOf(entry)) }),
		slices.DeleteFunc(os.Environ(), func(entry string) bool { return !own(entry) }))
}

// merge joins lists of NAME=VALUE, keeping the last entry for each name.
func merge(lists ...[]string) (env []string) {
	at := map[string]int{}
	for _, entry := range slices.Concat(lists...) {
		if i, seen := at[nameOf(entry)]; seen {
			env[i] = entry
		} else {
			at[nameOf(entry)] = len(env)
			env = append(env, entry)
		}
	}
	return env
}

// lookup returns a getenv for a list of NAME=VALUE in which the last entry wins.
func lookup(env []string) func(string) string {
	return func(name string) string {
		for _, entry := range slices.Backward(env) {
			if key, value, _ := strings.Cut(entry, "="); key == name {
				return value
			}
		}
		return ""
	}
}

func nameOf(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return name
}
