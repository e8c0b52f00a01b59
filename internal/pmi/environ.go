package pmi

import (
	"strconv"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/ledger"
	"github.com/tutti-mpi/tutti/internal/machine"
)

// The variables through which a launcher introduces itself.
const (
	FDVariable   = "PMI_FD"
	RankVariable = "PMI_RANK"
	SizeVariable = "PMI_SIZE"
)

// Variables lists what a rank removes from its environment after MPI_Init, so
// that each of its children is a world of its own.
var Variables = []string{FDVariable, RankVariable, SizeVariable, "PMI_SPAWNED", machine.HintVariable, ledger.Variable}

// refuseForeign returns an error if a launcher that offers no PMI_FD started
// several processes, each of which would otherwise take itself for rank 0 of 1.
func refuseForeign(getenv func(string) string) error {
	several := func(name string) bool { return getenv(name) != "" && getenv(name) != "1" }
	refuse := func(launcher, variable, fix string) error {
		return fault.New(fault.Other, "started by %s (%s=%s), which Tutti cannot speak to: %s", launcher, variable, getenv(variable), fix)
	}
	const (
		useOurs  = "start the program with Tutti's mpirun"
		useSlurm = "use srun --mpi=pmi2, or Tutti's mpirun"
	)
	switch {
	case several("OMPI_COMM_WORLD_SIZE"):
		return refuse("Open MPI's mpirun", "OMPI_COMM_WORLD_SIZE", useOurs)
	case getenv("PMI_PORT") != "":
		return refuse("a launcher that serves PMI on a port", "PMI_PORT", useOurs)
	case several(SizeVariable):
		return refuse("a launcher that gives no PMI_FD", SizeVariable, useOurs)
	// A batch script has no step, and a child of a rank under --mpi=pmi2 keeps PMI_JOBID.
	case several("SLURM_STEP_NUM_TASKS") && getenv("PMI_JOBID") == "":
		return refuse("srun without PMI-1", "SLURM_STEP_NUM_TASKS", useSlurm)
	case getenv("PMIX_RANK") != "" && getenv("OMPI_COMM_WORLD_SIZE") == "" && getenv("SLURM_STEP_NUM_TASKS") == "":
		return refuse("a PMIx launcher", "PMIX_RANK", useOurs)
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
