package pmi

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/machine"
	"github.com/tutti-mpi/tutti/internal/rt/counters"
)

// The variables through which a launcher introduces itself.
const (
	FDVariable   = "PMI_FD"
	RankVariable = "PMI_RANK"
	SizeVariable = "PMI_SIZE"
)

// TakenVariable records the launcherVariables as they were when a process joined its job. The process's children inherit
// both, and so can tell that those variables were not set for them.
const TakenVariable = "TUTTI_INTERNAL_TAKEN"

// launcherVariables identify each kind of launcher. They stay in the environment after MPI_Init.
var launcherVariables = [][]string{
	{RankVariable, SizeVariable},
	{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
	{"PMIX_RANK", "PMIX_NAMESPACE"},
	{"SLURM_STEP_NUM_TASKS", "SLURM_JOB_ID", "SLURM_STEP_ID"},
}

// Variables lists the variables that a rank's children must not inherit.
var Variables = []string{FDVariable, AgentVariable, "PMI_SPAWNED", machine.HintVariable, counters.Variable}

// HideFromChildren changes the environment of a process that has joined its job, so that each of its children is a
// singleton. The rank and size stay visible.
func HideFromChildren(getenv func(string) string) {
	if getenv(FDVariable) != "" || getenv("PMIX_RANK") != "" {
		taken := ""
		for _, names := range launcherVariables {
			taken += describe(names, getenv)
		}
		os.Setenv(TakenVariable, taken) // in libc's environment too
	}
	for _, name := range Variables {
		os.Unsetenv(name)
	}
}

func describe(names []string, getenv func(string) string) string {
	values := make([]string, len(names))
	for i, name := range names {
		values[i] = getenv(name)
	}
	return "[" + names[0] + ":" + strings.Join(values, "/") + "]"
}

// WithoutTaken returns a getenv that hides the launcher's variables if they were inherited from a rank.
func WithoutTaken(getenv func(string) string) func(string) string {
	return func(name string) string {
		for _, names := range launcherVariables {
			if slices.Contains(names, name) && strings.Contains(getenv(TakenVariable), describe(names, getenv)) {
				return ""
			}
		}
		return getenv(name)
	}
}

// refuseForeign returns an error if a launcher that offers no PMI_FD started
// several processes, each of which would otherwise take itself for rank 0 of 1.
func refuseForeign(getenv func(string) string) error {
	getenv = WithoutTaken(getenv)
	several := func(name string) bool { return getenv(name) != "" && getenv(name) != "1" }
	refuse := func(launcher, variable, fix string) error {
		return fault.New(fault.Other, "started by %s (%s=%s), which Tutti cannot speak to: %s", launcher, variable, getenv(variable), fix)
	}
	const (
		useOurs  = "start the program with Tutti's mpirun"
		useSlurm = "use srun --mpi=pmi2 or --mpi=pmix, or Tutti's mpirun"
	)
	switch {
	case several("OMPI_COMM_WORLD_SIZE") && !several(SizeVariable): // Tutti's launcher sets both
		return refuse("Open MPI's mpirun without PMIx", "OMPI_COMM_WORLD_SIZE", useOurs)
	case getenv("PMI_PORT") != "":
		return refuse("a launcher that serves PMI on a port", "PMI_PORT", useOurs)
	case several("SLURM_STEP_NUM_TASKS") && getenv("PALS_APID") != "": // which may also set PMI_SIZE and PMI_JOBID
		return refuse("srun --mpi=cray_shasta", "PALS_APID", useSlurm)
	case several(SizeVariable):
		return refuse("a launcher that gives no PMI_FD", SizeVariable, useOurs)
	// A batch script has no step, and a child of a rank under --mpi=pmi2 keeps PMI_JOBID.
	case several("SLURM_STEP_NUM_TASKS") && getenv("PMI_JOBID") == "":
		return refuse("srun without PMI-1 or PMIx", "SLURM_STEP_NUM_TASKS", useSlurm)
	}
	return nil
}

func number(getenv func(string) string, name string) (int, error) {
	n, err := strconv.ParseUint(getenv(name), 10, 31)
	if err != nil {
		return 0, fault.New(fault.Other, "the launcher set %s=%q, which is not a number from 0 up", name, getenv(name))
	}
	return int(n), nil
}
