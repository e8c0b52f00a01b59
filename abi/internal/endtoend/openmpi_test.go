package endtoend

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// openMPI is a release of Open MPI, for programs to be built with.
type openMPI struct {
	version               int
	include, modules, lib string
}

func openMPI4(t *testing.T) openMPI {
	libraries, _ := filepath.Glob(testTool(t, "openmpi4/usr/lib") + "/*/libmpi.so.40")
	if len(libraries) != 1 {
		t.Fatalf("Debian's package has the libraries %q", libraries)
	}
	lib := filepath.Dir(libraries[0])
	return openMPI{4, lib + "/openmpi/include", lib + "/fortran/gfortran-mod-15/openmpi", lib}
}

func openMPI5(t *testing.T) openMPI {
	prefix := testTool(t, "openmpi5")
	return openMPI{5, prefix + "/include", prefix + "/include", prefix + "/lib"}
}

func bothOpenMPIs(t *testing.T, test func(*testing.T, openMPI)) {
	t.Run("4.1", func(t *testing.T) { test(t, openMPI4(t)) })
	t.Run("5.0", func(t *testing.T) { test(t, openMPI5(t)) })
}

// build returns a program that has Open MPI's header, libraries and run path, and resolves all its symbols as it starts.
func (o openMPI) build(t *testing.T, source string, flags ...string) string {
	t.Helper()
	folder := t.TempDir()
	command, libraries := []string{"cc"}, []string{"mpi"}
	switch filepath.Ext(source) {
	case ".c":
	case ".cc":
		command[0] = "c++"
		if o.version == 4 {
			libraries = append(libraries, "mpi_cxx")
		}
	default:
		command = []string{"gfortran", "-fallow-argument-mismatch", "-I" + o.modules, "-J", folder}
		libraries = []string{"mpi_usempif08", "mpi_usempi_ignore_tkr", "mpi_mpifh", "mpi"}
	}
	need(t, command[0])
	command = slices.Concat(command, []string{"-w", "-I" + o.include, "-I" + scratch, "-o", folder + "/program", "testdata/" + source}, flags)
	for _, library := range libraries {
		command = append(command, o.lib+"/lib"+library+".so.40")
	}
	output(t, append(command, "-lm", "-pthread", "-Wl,--disable-new-dtags,--allow-shlib-undefined,-z,now,-rpath,"+o.lib)...)
	return folder + "/program"
}

// quietJob checks that every rank finishes, and that neither Tutti nor the loader has anything to say.
func quietJob(t *testing.T, ranks int, args ...string) {
	t.Helper()
	r := isolated(t, nil, append([]string{mpirun}, args...)...)
	allFinish(ranks)(t, r)
	if r.stderr != "" {
		t.Error(r)
	}
}

func TestBuiltForOpenMPI(t *testing.T) {
	bothOpenMPIs(t, func(t *testing.T, o openMPI) {
		// The loader moves the predefined objects into the first two, and leaves them in the library for the third.
		for _, flags := range [][]string{{"-no-pie", "-fno-pic"}, {"-pie"}, {"-fPIC"}} {
			quietJob(t, 3, "-n", "3", o.build(t, "openmpi.c", flags...))
		}
		quietJob(t, 2, "-n", "2", o.build(t, "throws.cc"))
	})
}

func TestOpenMPIsCxxBindings(t *testing.T) {
	program := openMPI4(t).build(t, "bindings.cc")
	quietJob(t, 3, "-n", "3", program)
	for want, command := range map[string][]string{
		"calls MPI::Op::Init":   {program, "operator"},
		"needs a virtual table": {openMPI4(t).build(t, "bindings.cc", "-fvisibility=hidden")},
	} {
		if r := isolated(t, nil, append([]string{mpirun, "-n", "1"}, command...)...); r.status <= 0 || !strings.Contains(r.stderr, want) {
			t.Errorf("%s: %v", want, r)
		}
	}
}

func TestSuitesBuiltForOpenMPI(t *testing.T) {
	o := openMPI5(t)
	for source := range strings.FieldsSeq(`environment.c partitions.c datatypes.c spares.c operations.c topologies.c windows.c
		intercomms.c representations.c communicators.c sessions.c threads.c profiled.c`) {
		t.Run(source, func(t *testing.T) { quietJob(t, 3, "-n", "3", o.build(t, source)) })
	}
}

func TestFortranBuiltForOpenMPI(t *testing.T) {
	bothOpenMPIs(t, func(t *testing.T, o openMPI) {
		for _, binding := range []string{"77", "90", "2008"} {
			t.Run(binding, func(t *testing.T) { quietJob(t, 3, "-n", "3", o.build(t, "fortran/openmpi.F90", "-DBINDING="+binding)) })
		}
	})
	quietJob(t, 3, "-n", "3", openMPI4(t).build(t, "fortran/include.f"))
	quietJob(t, 3, "-n", "3", openMPI5(t).build(t, "fortran/module.f90", "-fopenmp", "testdata/fortran/in_c.c"))
	allFinish(2)(t, execute(deadline, onLoopback, mpirun, "-n", "2", openMPI5(t).build(t, "fortran/spawns.f90")))
}

func TestAllFamiliesShareAJob(t *testing.T) {
	const source = "collectives.c"
	quietJob(t, 3, "-n", "1", compile(t, source), ":", "-n", "1", compile(t, source, standardABI), ":", "-n", "1", openMPI5(t).build(t, source))
}

func TestOpenMPIErrorEndsTheJob(t *testing.T) {
	const truncate = 15 // its class in this interface
	r := isolated(t, nil, mpirun, "-n", "2", openMPI5(t).build(t, "failures.c"), "truncate")
	if r.status != truncate || !strings.Contains(r.stderr, "MPI_Recv: message truncated: rank 0 sent 4096 bytes with tag 9") {
		t.Error(r)
	}
}

func TestOpenMPINamesSourceLines(t *testing.T) {
	o, profile := openMPI5(t), t.TempDir()+"/profile"
	ended(t, mpirunWith(nil, "-n", "6", o.build(t, "hangs.c", "-g"), "assorted"), "hangs.c", inAssorted...)

	const source = "fortran/mistakes.f90"
	program := o.build(t, source, "-g")
	mistakes{
		"types": {otherTypes, "rank 1: MPI_Isend at @send sends 2 MPI_INTEGER", "rank 2: MPI_Recv at @receive expects 4 MPI_REAL"},
	}.findAll(t, placesIn(t, source), checked(program)...)

	output(t, mpirun, "--profile", profile, "-n", "2", o.build(t, "hello.c", "-g"))
	if text, err := os.ReadFile(profile); err != nil || !strings.Contains(string(text), "hello.c") {
		t.Errorf("%v: %s", err, text)
	}
}
