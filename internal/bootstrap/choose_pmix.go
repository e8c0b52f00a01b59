package bootstrap

import (
	"strings"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/fault"
)

// pmixLauncher names the launcher that has set PMIx's variables, and gives the variable in which it says how many
// processes it has started, if it does.
func pmixLauncher(getenv func(string) string) (name, sizeVariable string) {
	if strings.HasPrefix(getenv("PMIX_NAMESPACE"), "slurm.pmix.") {
		return "srun --mpi=pmix", "SLURM_STEP_NUM_TASKS"
	}
	return "a PMIx launcher", "OMPI_COMM_WORLD_SIZE"
}

// needsPMIx reports whether the process is to join its job through PMIx. PMI_FD comes first, since the ranks of an mpirun
// that runs within a step inherit the step's variables. A job of one process needs no library, and is safer without: Slurm
// ends a step whose PMIx client dies, and that step may be the user's shell.
func needsPMIx(getenv func(string) string) bool {
	if getenv(pmi.FDVariable) != "" || getenv("PMIX_RANK") == "" {
		return false
	}
	_, sizeVariable := pmixLauncher(getenv)
	return getenv("PMIX_RANK") != "0" || getenv(sizeVariable) != "1"
}

func joinByPMIx(getenv func(string) string) (Launcher, error) {
	name, sizeVariable := pmixLauncher(getenv)
	l, err := connectPMIx()
	switch {
	case err != nil:
		return nil, fault.New(fault.Other, "started by %s (PMIX_RANK=%s), but %v; Tutti's mpirun and srun --mpi=pmi2 need no PMIx", name, getenv("PMIX_RANK"), err)
	case l.Size() == 1 && getenv(sizeVariable) != "":
		// As when srun --mpi=none runs within a step of one task, whose variables all its tasks inherit.
		_ = l.Finalize() // so that the outer job goes on
		return nil, fault.New(fault.Other, "started as one of %s processes (%s), with the PMIx variables of an outer job of one: use srun --mpi=pmix, or Tutti's mpirun", getenv(sizeVariable), sizeVariable)
	}
	return l, nil
}
