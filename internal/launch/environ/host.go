package environ

import (
	"path"
	"slices"
	"strings"
)

// Patterns for the variables that must not be copied from mpirun's host to another.
var (
	// hostVariables describe one host, or one login to it.
	hostVariables = strings.Fields(`HOSTNAME HOST DISPLAY XAUTHORITY SSH_* XDG_RUNTIME_DIR XDG_SESSION_* DBUS_SESSION_BUS_ADDRESS KRB5CCNAME
		SLURMD_NODENAME SLURM_TOPOLOGY_ADDR* SLURM_CPUS_ON_NODE SLURM_GPUS_ON_NODE SLURM_JOB_GPUS`)
	// Slurm sets deviceVariables for each node.
	deviceVariables = strings.Fields("CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES GPU_DEVICE_ORDINAL")
	userVariables   = strings.Fields("HOME USER LOGNAME")
	// taskVariables describe the Slurm task that runs mpirun or an agent, and are wrong for a rank.
	taskVariables = strings.Fields("SLURM_PROCID SLURM_LOCALID SLURM_NODEID SLURM_GTIDS SLURM_TASK_PID SLURM_CPU_BIND*")
)

func matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		match, _ := path.Match(pattern, name)
		return match
	})
}

// Login says how mpirun reached a remote host.
type Login struct{ Srun, OtherUser bool }

// HostSpecific reports whether the remote host keeps its own value of a variable.
func (l Login) HostSpecific(name string) bool {
	return matches(hostVariables, name) || l.Srun && matches(deviceVariables, name) || l.OtherUser && matches(userVariables, name)
}

// Adapt returns mpirun's environment with the host-specific variables taken from own, the remote host's environment.
func (l Login) Adapt(mpirun, own []string) []string {
	return slices.Concat(
		Without(mpirun, func(name string) bool { return l.HostSpecific(name) || matches(taskVariables, name) }),
		Without(own, func(name string) bool { return !l.HostSpecific(name) }))
}
