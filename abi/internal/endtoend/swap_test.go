package endtoend

import (
	"debug/elf"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// testTool returns a file that scripts/fetch-test-tools has fetched.
func testTool(t *testing.T, path string) string {
	t.Helper()
	path = filepath.Join(os.Getenv("TEST_TOOLS"), path)
	if _, err := os.Stat(path); err != nil {
		missing(t, "make test fetches what this test needs: %v", err)
	}
	return path
}

// isolated runs a command in a network namespace, since another MPI might be what it loads.
func isolated(t *testing.T, env []string, command ...string) result {
	wrapper := []string{"unshare", "--map-root-user", "--net"}
	if r := execute(deadline, nil, append(wrapper, "true")...); r.status != 0 {
		missing(t, "this machine does not allow %q: %v", wrapper, r)
	}
	return execute(deadline, env, append(wrapper, command...)...)
}

func TestMpi4pyFromCondaForge(t *testing.T) {
	for _, environment := range []string{"conda", "openmpi5"} {
		allFinish(3)(t, isolated(t, nil, mpirun, "-n", "3", testTool(t, environment+"/bin/python"), "testdata/uses_mpi4py.py"))
	}
}

func TestNetpipeFromDebian(t *testing.T) {
	t.Run("MPICH", func(t *testing.T) { netpipe(t, "debian/usr/bin/NPmpich2", "libmpi.so.12") })
	t.Run("Open MPI", func(t *testing.T) { netpipe(t, "openmpi4/usr/bin/NPopenmpi", "tutti/libmpi.so.40") })
}

func netpipe(t *testing.T, program, library string) {
	log := t.TempDir() + "/loader"
	r := isolated(t, []string{"LD_DEBUG=libs", "LD_DEBUG_OUTPUT=" + log},
		mpirun, "-n", "2", testTool(t, program), "-i", "-n", "5", "-u", "1000000", "-o", log+"-results")
	if all := r.stdout + r.stderr; r.status != 0 || strings.Count(all, "Integrity check passed") < 30 || strings.Contains(all, "failed") {
		t.Error(r)
	}
	if loaded := output(t, "sh", "-c", `cat "$0".*`, log); strings.Count(loaded, "calling init: "+tree+"/lib/"+library) != 2 {
		t.Errorf("the ranks did not both load Tutti:\n%s", loaded)
	}
}

// The program has MPICH's mpif.h, common blocks and run path.
func TestFortranBuiltForMPICH(t *testing.T) {
	need(t, "gfortran")
	mpich, program := testTool(t, "conda"), t.TempDir()+"/program"
	output(t, "gfortran", "-w", "-fallow-argument-mismatch", "-I"+mpich+"/include", "-o", program, "testdata/fortran/include.f",
		"-L"+mpich+"/lib", "-Wl,--disable-new-dtags,--allow-shlib-undefined,-z,now,-rpath,"+mpich+"/lib", "-lmpifort", "-lmpi")
	allFinish(3)(t, isolated(t, nil, mpirun, "-n", "3", program))
	if loads := output(t, mpirun, "-n", "1", "-x", "LD_TRACE_LOADED_OBJECTS=1", program); !strings.Contains(loads, tree+"/lib/libmpifort.so.12") {
		t.Errorf("it loads:\n%s", loads)
	}
}

func TestEverySymbolOfMPICHsResolves(t *testing.T) {
	for library, public := range map[string]*regexp.Regexp{
		"libmpi.so.12":     regexp.MustCompile(`^P?MPIX?_|^MPIR_(Dup_fn|F08_|fortran_)`),
		"libmpifort.so.12": regexp.MustCompile(`^mpi(priv|fcmb)|^p?mpi_[a-z0-9_]*_$`),
	} {
		ours := map[string]bool{}
		for _, symbol := range dynamicSymbols(t, tree+"/lib/"+library) {
			ours[symbol.Name] = symbol.Section != elf.SHN_UNDEF
		}
		// mpi_f08 is outside MPICH's promise, and the standard ABI's calls are not in Fortran here.
		beyond := regexp.MustCompile(`_f08(ts)?(_large)?_$|^p?mpi_abi_.et_fortran|^pmpi_.*_fn(_null)?__?$`)
		for _, symbol := range dynamicSymbols(t, testTool(t, "conda/lib/"+library)) {
			if symbol.Section != elf.SHN_UNDEF && public.MatchString(symbol.Name) && !beyond.MatchString(symbol.Name) && !ours[symbol.Name] {
				t.Errorf("%s lacks %s", library, symbol.Name)
			}
		}
	}
}

// linkedTo returns hello.c, linked to a library of another name whose functions all fail.
func linkedTo(t *testing.T, name string) string {
	source := writeFile(t, "other.c", "#include <stdlib.h>\n#define FAIL(f) void MPI_##f(void) { exit(42); }\n"+
		"FAIL(Init) FAIL(Finalize) FAIL(Comm_rank) FAIL(Comm_size) FAIL(Allreduce)\n")
	dir := filepath.Dir(source)
	output(t, "cc", "-shared", "-fPIC", "-Wl,-soname,"+name, "-o", dir+"/"+name, source)
	output(t, "cc", "-I"+tree+"/include", "-o", dir+"/hello", "testdata/hello.c", dir+"/"+name, "-Wl,--disable-new-dtags,-rpath,"+dir)
	return dir + "/hello"
}

func TestSwap(t *testing.T) {
	for _, name := range []string{"libmpi.so.12", "libmpich.so.12", "libmpi.so.0"} {
		program := linkedTo(t, name)
		allFinish(2)(t, execute(deadline, nil, mpirun, "-n", "2", program))
		allFinish(2)(t, execute(deadline, nil, mpirun, "-n", "2", "sh", "-c", `"$0"`, program))
		if r := execute(deadline, nil, mpirun, "-n", "1", mpirun, "--no-swap", "-n", "1", program); r.status != 42 {
			t.Errorf("%s with --no-swap: %v", name, r)
		}
	}
}

func TestProgramThatLinksTuttiGetsNoModule(t *testing.T) {
	source := writeFile(t, "audit.c", "#include <mpi.h>\n#include <stdlib.h>\nint main(void) { return MPI_Wtime() < 0 || getenv(\"LD_AUDIT\"); }\n")
	output(t, tree+"/bin/mpicc", "-o", source+".out", source)
	output(t, mpirun, "-n", "1", source+".out")
}

func TestLibraryThatIsOpened(t *testing.T) {
	program := t.TempDir() + "/opens"
	output(t, "cc", "-o", program, "testdata/opens.c", "-ldl")
	openMPI, mpich := testTool(t, "openmpi5/lib"), testTool(t, "conda/lib")
	fullName, _ := filepath.EvalSymlinks(openMPI + "/libmpi.so")
	const openMPIs, mpichs, standard = "libmpi.so.40", "MPICH's binary interface", "the standard ABI"
	for _, c := range []struct{ folder, name, want string }{
		{openMPI, "libmpi.so", openMPIs},
		{openMPI, "libmpi.so.40", openMPIs},
		{"", openMPI + "/libmpi.so", openMPIs},
		{"", fullName, openMPIs},
		{mpich, "libmpi.so", mpichs},
		{"", mpich + "/libmpi.so", mpichs},
		{mpich, "libmpi_abi.so", standard},
	} {
		r := isolated(t, nil, mpirun, "-n", "2", "-x", "LD_LIBRARY_PATH="+c.folder, program, c.name)
		if r.status != 0 || strings.Count(r.stdout, "Tutti") != 2 || !strings.Contains(r.stdout, c.want) {
			t.Errorf("%+v: %v", c, r)
		}
	}

	output(t, "ln", "-s", fullName, filepath.Dir(program)+"/libmpi.so")
	if r := isolated(t, nil, mpirun, "-n", "1", program, "$ORIGIN/libmpi.so"); r.status != 126 || !strings.Contains(r.stderr, "loads Open MPI") {
		t.Error(r)
	}
}

// PyPI's wheel has a module for each interface. It chooses with this function, which opens the first libmpi.so that it finds.
func TestMpi4pyChoosesItsInterface(t *testing.T) {
	const script = `
import sys
from mpi4py import _mpiabi
assert _mpiabi._get_mpiabi() == sys.argv[1]
exec(open("testdata/uses_mpi4py.py").read())`
	for environment, want := range map[string]string{"conda": "mpich", "openmpi5": "openmpi"} {
		allFinish(2)(t, isolated(t, nil, mpirun, "-n", "2", testTool(t, environment+"/bin/python"), "-c", script, want))
	}
}
