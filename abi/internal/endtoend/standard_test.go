package endtoend

import (
	"os"
	"strings"
	"testing"
)

// standardABI is the flag that has compile use mpicc_abi or mpicxx_abi.
const standardABI = "-DBUILT_BY_MPICC_ABI"

func TestStandardABILibrary(t *testing.T) {
	for _, source := range []string{"standard.c", "standard_callbacks.c"} {
		t.Run(source, func(t *testing.T) { job(t, 3, compile(t, source, standardABI)) })
	}
	for _, s := range suites {
		t.Run(s.source, func(t *testing.T) {
			job(t, 3, compile(t, s.source, standardABI))
			if n := len(s.variants); n > 0 {
				allFinish(2)(t, mpirunWith(nil, "-n", "2", compile(t, s.source, append([]string{standardABI}, s.variants[n-1]...)...)))
			}
		})
	}
	t.Run("throws.cc", func(t *testing.T) {
		need(t, "c++")
		job(t, 2, compile(t, "throws.cc", standardABI))
	})
}

func TestStandardABISpawn(t *testing.T) {
	for _, test := range []string{"generations", "failures"} {
		allFinish(2)(t, execute(deadline, onLoopback, mpirun, "-n", "2", compile(t, "spawns.c", standardABI), test))
	}
}

func TestStandardABIErrorEndsTheJob(t *testing.T) {
	const truncate = 15 // its class in this interface
	r := mpirunWith(nil, "-n", "2", compile(t, "failures.c", standardABI), "truncate")
	if r.status != truncate || !strings.Contains(r.stderr, "MPI_Recv: message truncated: rank 0 sent 4096 bytes with tag 9") {
		t.Error(r)
	}
}

func TestStandardABINamesSourceLines(t *testing.T) {
	program, profile := compile(t, "hangs.c", standardABI, "-g", "-O0"), t.TempDir()+"/profile"
	ended(t, mpirunWith(nil, "-n", "6", program, "assorted"), "hangs.c", inAssorted...)

	const source = "mistaken_transfers.c"
	mistakenTransfers.only("basic").findAll(t, placesIn(t, source, "mistakes.h"), checked(compile(t, source, standardABI, "-g", "-O0"))...)

	output(t, mpirun, "--profile", profile, "-n", "2", compile(t, "hello.c", standardABI, "-g", "-O0"))
	if text, err := os.ReadFile(profile); err != nil || !strings.Contains(string(text), "hello.c") || strings.Contains(string(text), "standard.c") {
		t.Errorf("%v: %s", err, text)
	}
}

// The program has MPICH's header and run path.
func TestStandardABIProgramOfMPICHsRunsOnTutti(t *testing.T) {
	mpich, program := testTool(t, "conda"), t.TempDir()+"/program"
	for _, source := range []string{"standard.c", "collectives.c"} {
		succeed(t, []string{"MPICH_CC=cc"}, mpich+"/bin/mpicc_abi", "-o", program, "testdata/"+source, "-Wl,--disable-new-dtags,--allow-shlib-undefined,-z,now,-rpath,"+mpich+"/lib")
		allFinish(3)(t, isolated(t, nil, mpirun, "-n", "3", program))
	}
	for _, command := range [][]string{{"-x", "LD_TRACE_LOADED_OBJECTS=1", program}, {"sh", "-c", `LD_TRACE_LOADED_OBJECTS=1 "$0"`, program}} {
		if loads := output(t, append([]string{mpirun, "-n", "1"}, command...)...); !strings.Contains(loads, tree+"/lib/libmpi_abi.so.1") {
			t.Errorf("it loads:\n%s", loads)
		}
	}
}

func TestStandardABIProgramOfTuttisRunsOnMPICH(t *testing.T) {
	mpich, program := testTool(t, "conda"), compile(t, "standard.c", standardABI)
	env := []string{"LD_LIBRARY_PATH=" + mpich + "/lib", "MPIR_CVAR_CH4_NETMOD=ucx", "UCX_TLS=self,sm"}
	if loads := execute(deadline, env, "ldd", program); !strings.Contains(loads.stdout, mpich+"/lib/libmpi_abi.so.1") {
		t.Fatalf("it loads: %v", loads)
	}
	allFinish(2)(t, isolated(t, env, mpirun, "--no-swap", "-n", "2", program))
}

func TestBothInterfacesInOneProcessAreRefused(t *testing.T) {
	source := writeFile(t, "both.c", `#include <dlfcn.h>
		#include <mpi.h>
		int main(int argc, char **argv) {
			int (*other)(int *) = dlsym(dlopen(argv[1], RTLD_NOW), "MPI_Query_thread");
			MPI_Init(0, 0);
			return other(&argc);
		}`)
	output(t, tree+"/bin/mpicc", "-o", source+".out", source, "-ldl")
	if r := execute(deadline, nil, source+".out", tree+"/lib/libmpi_abi.so.1"); r.status <= 0 || !strings.Contains(r.stderr, "only one binary interface") {
		t.Error(r)
	}
}
