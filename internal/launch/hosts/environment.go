package hosts

import "cmp"

// fileVariables name a host file. Kubernetes' MPI Operator, among others, sets them.
var fileVariables = []string{"OMPI_MCA_orte_default_hostfile", "HYDRA_HOST_FILE", "I_MPI_HYDRA_HOST_FILE"}

// DefaultFile returns the host file that the environment names in another MPI's way, or "".
func DefaultFile(getenv func(string) string) string {
	for _, name := range fileVariables {
		if path := getenv(name); path != "" {
			return path
		}
	}
	return ""
}

// SlurmAllocation returns the nodes of the Slurm job that this process is in, if any.
func SlurmAllocation(getenv func(string) string) ([]Host, error) {
	nodes := cmp.Or(getenv("SLURM_JOB_NODELIST"), getenv("SLURM_NODELIST"))
	if nodes == "" {
		return nil, nil
	}
	list, err := Slurm(nodes, getenv("SLURM_TASKS_PER_NODE"))
	if err != nil && getenv("SLURM_STEP_ID") != "" { // a step on some of the nodes counts only its own tasks
		return Slurm(nodes, getenv("SLURM_JOB_CPUS_PER_NODE"))
	}
	return list, err
}

// Default returns the hosts of a job whose command line names no host file: those of
// the DefaultFile, or else the Slurm allocation, or else PBS's node file, or else nil.
func Default(getenv func(string) string, allocation []Host) ([]Host, error) {
	if path := DefaultFile(getenv); path != "" {
		return ReadFile(path)
	}
	path := getenv("PBS_NODEFILE")
	if allocation != nil || path == "" {
		return allocation, nil
	}
	list, err := ReadFile(path)
	for i := range list {
		list[i].Slots = max(list[i].Slots, 1) // a line is a slot
	}
	return list, err
}
