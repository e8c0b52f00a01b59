package endtoend

import (
	"runtime"
	"testing"
)

func TestRankVariables(t *testing.T) {
	allFinish(3)(t, execute(deadline, nil, mpirun, "-n", "3", compile(t, "placed.c", "-fopenmp")))
}

// mpi4py warns a world of one if it finds Open MPI's variables without MPICH's.
func TestMpi4pyTrustsTheLauncher(t *testing.T) {
	const script = `import os, sys; from mpi4py import MPI; sys.exit(os.system(sys.executable + " -W error -c 'from mpi4py import MPI'") != 0)`
	for _, ranks := range []string{"1", "2"} {
		if r := isolated(t, nil, mpirun, "-n", ranks, testTool(t, "conda/bin/python"), "-W", "error", "-c", script); r.status != 0 {
			t.Error(r)
		}
	}
}

func TestBoundThreadsStayApart(t *testing.T) {
	if runtime.NumCPU() < 2 {
		missing(t, "two ranks need two CPUs")
	}
	for _, variable := range []string{"OMP_PROC_BIND=true", "OMP_PLACES=threads", "OMP_PLACES={0}:1024", "GOMP_CPU_AFFINITY=0-1023"} {
		r := execute(deadline, []string{variable}, mpirun, "-n", "2", compile(t, "placed.c", "-fopenmp"), "bound")
		allFinish(2)(t, r)
		if r.stderr != "" {
			t.Errorf("%s: %v", variable, r)
		}
	}
}
