package rig

import (
	"os"
	"path/filepath"
	"testing"
)

// OpenMPI returns the first words of a command that runs Open MPI's mpirun on a host. It gives its ranks
// its own libpmix.so.2, of version 5; under Slurm they get Debian's.
func OpenMPI(t testing.TB) []string {
	t.Helper()
	mpirun := filepath.Join(os.Getenv("TEST_TOOLS"), "openmpi5/bin/mpirun")
	if _, err := os.Stat(mpirun); err != nil {
		missing(t, "make test fetches Open MPI: %v", err)
	}
	return []string{mpirun, "--allow-run-as-root", "--bind-to", "none", "--prtemca", "prte_tmpdir_base", "/run"}
}
