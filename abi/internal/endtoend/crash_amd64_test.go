package endtoend

import (
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tutti-mpi/tutti/internal/rig"
)

func crashed(t *testing.T, r result, signal syscall.Signal, source string, lines ...string) {
	t.Helper()
	hasBlock(t, r, source, lines...)
	if r.status != 128+int(signal) {
		t.Error(r)
	}
}

// isQuiet checks that a job has finished, and that nothing was reported.
func isQuiet(t *testing.T, ranks int, r result) {
	t.Helper()
	allFinish(ranks)(t, r)
	if r.stderr != "" {
		t.Error(r)
	}
}

var storesToNull = []string{
	"rank 1*: SIGSEGV in store at @store", "rank 1 wrote to address 0x0, which is not mapped",
	"in store at @store", "from in_program at @null", "from main at @in_program", "process * on *",
}

func TestCrashesAreExplained(t *testing.T) {
	program := compile(t, "crashes.c", "-g", "-O2")
	for way, c := range map[string]struct {
		signal syscall.Signal
		lines  []string
	}{
		"null":      {syscall.SIGSEGV, storesToNull},
		"finalized": {syscall.SIGSEGV, storesToNull},
		"divide":    {syscall.SIGFPE, []string{"rank 1: SIGFPE in in_program at @divide", "rank 1 divided an integer by zero"}},
		"trap":      {syscall.SIGILL, []string{"rank 1: SIGILL in in_program at @trap", "rank 1 ran an illegal instruction *"}},
		"assert":    {syscall.SIGABRT, []string{"rank 1: SIGABRT in in_program at @assert", "in __assert_fail (libc*)"}},
		"jump":      {syscall.SIGSEGV, []string{"rank 1: SIGSEGV in in_program at @jump", "rank 1 jumped to address 0x0, *"}},
		"overflow":  {syscall.SIGSEGV, []string{"rank 1 overflowed its stack, *", "in descend at @descend, recursively"}},
		"file":      {syscall.SIGBUS, []string{"rank 1 wrote to address *, which is beyond the end of *", "in store at @store", "from in_program at @file"}},
		"operator":  {syscall.SIGSEGV, []string{"*, which is not mapped", "in store at @store", "from bad_operator at @operator", "from MPI_Reduce_local", "from in_program at @reduce"}},
		"field":     {syscall.SIGSEGV, []string{"rank 1 wrote to address 0x8, *", "that is * the argument recvbuf of MPI_Sendrecv (*)"}},
		"wild":      {syscall.SIGSEGV, []string{"that is in the argument size of MPI_Comm_size (0xdeadbeefdeadbeef)", "in in_mpi at @wild"}},
	} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			crashed(t, execute(deadline, nil, underLimits("-s 8192", program, way)...), c.signal, "crashes.c", c.lines...)
			isQuiet(t, 2, mpirunWith(nil, "-n", "2", program, way, "correctly"))
		})
	}
}

// --check intercepts free, so the crash is in Tutti's code.
func TestCrashInFreeIsNoMPICall(t *testing.T) {
	r := mpirunWith(nil, "--check", "-n", "2", compile(t, "crashes.c", "-g", "-O2"), "free")
	crashed(t, r, syscall.SIGSEGV, "crashes.c", "rank 1: SIGSEGV in in_program at @free", "rank 1 read address *", "in free", "from in_program at @free")
}

func TestLikeCrashesShareAReport(t *testing.T) {
	program := compile(t, "crashes.c", "-g", "-O2")
	rig.Eventually(t, func() error { // on a busy machine, a rank may come too late for the report
		return lacksBlock(t, mpirunWith(nil, "-n", "4", program, "null").stderr, "crashes.c", slices.Concat(
			[]string{"rank * was killed by SIGSEGV (segmentation fault)", "ranks 1,3: SIGSEGV in store at @store"}, storesToNull[1:5],
			[]string{"rank 1 is process * on *", "ranks 0,2: in MPI_Barrier at @barrier, waiting for *"})...)
	})
}

func TestBadBuffersAreNamed(t *testing.T) {
	program := compile(t, "crashes.c", "-g", "-O2")
	for way, c := range map[string]struct{ call, did, argument string }{
		"send":      {"MPI_Send at @send", "read", "buf of MPI_Send"},
		"recv":      {"MPI_Recv at @recv", "wrote to", "buf of MPI_Recv"},
		"isend":     {"*", "read", "buf of MPI_Isend*"},
		"irecv":     {"MPI_Wait at @wait", "wrote to", "buf of MPI_Irecv at @irecv"},
		"allreduce": {"MPI_Allreduce at @allreduce", "*", "recvbuf of MPI_Allreduce"},
		"ibcast":    {"*", "wrote to", "buffer of MPI_Ibcast*"},
	} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			for _, flags := range [][]string{nil, {"--direct-calls=off"}, overTCP} {
				if slices.Equal(flags, overTCP) && way[0] == 'i' { // the progress thread may come to the buffer first
					continue
				}
				crashed(t, mpirunWith(flags, "-n", "2", program, way), syscall.SIGSEGV, "crashes.c", "rank 1: SIGSEGV in "+c.call,
					"rank 1 "+c.did+" address *, which is not mapped", "that is * bytes into the argument "+c.argument+" (0x*)")
			}
			isQuiet(t, 2, mpirunWith(nil, "-n", "2", program, way, "correctly"))
		})
	}
}

func TestCrashesInOtherLanguages(t *testing.T) {
	const source = "fortran/stacks.f90"
	r := mpirunWith(nil, "-n", "2", compileFortran(t, source), "crash")
	crashed(t, r, syscall.SIGSEGV, source, "that is * bytes into the argument buf of MPI_Send (*)", "in halo::exchange at @send", "from step at @step")
	hasBlock(t, r, source, "Backtrace for this error:") // gfortran's own

	python := []string{mpirun, "-n", "2", testTool(t, "conda/bin/python")}
	r = isolated(t, nil, append(python, "-m", "mpi4py", "testdata/stacks.py", "crash")...)
	crashed(t, r, syscall.SIGSEGV, "stacks.py", "rank 1: SIGSEGV in step at @crash", "rank 1 wrote to address 0x8, which is not mapped")
	r = isolated(t, nil, append(python, "-X", "faulthandler", "testdata/stacks.py", "crash")...)
	crashed(t, r, syscall.SIGSEGV, "stacks.py", "Fatal Python error: Segmentation fault")
	hasBlock(t, r, "stacks.py", "rank 1: has ended")
}

func TestCrashesKeepTheirCourse(t *testing.T) {
	program := compile(t, "crashes.c", "-g", "-O2")
	for _, way := range []string{"recovers-before", "recovers-after", "child"} {
		isQuiet(t, 2, mpirunWith(nil, "-n", "2", program, way))
	}
	if r := mpirunWith(nil, "-n", "2", program, "own-handler"); r.status != 7 || strings.Contains(r.stderr, "SIGSEGV") {
		t.Error(r)
	}
	r := mpirunWith(nil, "-n", "2", compile(t, "crashes.c", "-g", "-O0", "-fsanitize=address"), "null")
	if r.status != 1 || !strings.Contains(r.stderr, "AddressSanitizer: SEGV") || strings.Contains(r.stderr, "SIGSEGV") {
		t.Error(r)
	}

	need(t, "gdb")
	folder := t.TempDir()
	r = mpirunWith(nil, "-n", "1", "-wdir", folder, "sh", "-c", `ulimit -c unlimited && exec "$0" null`, program)
	cores, _ := filepath.Glob(folder + "/core*")
	if len(cores) != 1 {
		t.Skipf("this machine puts core files elsewhere: %v", r)
	}
	r.stderr = output(t, "gdb", "-nx", "-batch", "-ex", "bt", "-ex", "print $_siginfo.si_code", program, cores[0])
	hasBlock(t, r, "crashes.c", "#0 *store (*@store", "#1 *in_program () at *@null", "#2 *main (*@in_program", "$1 = 1") // SEGV_MAPERR
}

func TestClusterCrashes(t *testing.T) {
	program := compile(t, "crashes.c", "-g", "-O2")
	home := rig.New(t, rig.Config{Hosts: 2}).Hosts[0]
	r := asResult(home.Run(mpirun, "-host", "n1,n2", program, "null"))
	crashed(t, r, syscall.SIGSEGV, "crashes.c", slices.Concat([]string{"rank 1 on n2 (*) was killed by SIGSEGV *"}, storesToNull[:5], []string{"process * on n2", "rank 0 on n1: *"})...)
	r = asResult(home.Run(testTool(t, "conda/bin/mpiexec.hydra"), "-hosts", "n1,n2", "-n", "2", program, "null"))
	hasBlock(t, r, "crashes.c", storesToNull...)
}
