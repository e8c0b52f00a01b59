package endtoend

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tutti-mpi/tutti/internal/fault"
)

func TestFirstFailureEndsTheJob(t *testing.T) {
	program := compile(t, "failures.c")
	for _, c := range []struct {
		way     string
		status  int
		stderr  string
		flushed bool // the failing rank's buffered output must arrive
	}{
		{"exit", 3, `rank 2`, true},
		{"no-finalize", 1, `rank 2.*MPI_Finalize`, true},
		{"abort", 7, `tutti: rank 2 on \S+: MPI_Abort: .* 7\n`, true},
		{"abort-256", 1, `MPI_Abort: .* 256\n`, true},
		{"abort-in-handler", 9, `rank 2 on \S+: MPI_Abort`, true},
		{"segfault", 139, `rank 2`, false},
		{"bad-buffer", 139, `rank 2`, false},
		{"truncate", int(fault.Truncate), `tutti: rank 2 on \S+: MPI_Recv: message truncated: rank 0 sent 4096 bytes with tag 9, the buffer holds 1024\n`, true},
		{"before-init", int(fault.Other), `MPI_Comm_rank: .*MPI_Init`, false},
		{"after-finalize", int(fault.Other), `MPI_Barrier: .*MPI_Finalize`, false},
		{"bad-setting", int(fault.Arg), `MPI_Init: .*TUTTI_UNEXPECTED_LIMIT.*plenty`, false},
	} {
		t.Run(c.way, func(t *testing.T) {
			bothRoutes(t, func(t *testing.T, r result) {
				if r.status != c.status || !regexp.MustCompile(c.stderr).MatchString(r.stderr) {
					t.Errorf("want status %d and %q, got %v", c.status, c.stderr, r)
				}
				if c.flushed && !strings.Contains(r.stdout, "last words") {
					t.Errorf("the rank's output is lost: %v", r)
				}
			}, mpirun, "-n", "3", program, c.way)
		})
	}
}

func TestAbortWithoutLauncher(t *testing.T) {
	if r := execute(deadline, nil, compile(t, "failures.c"), "abort"); r.status != 7 || r.stdout != "last words" {
		t.Error(r)
	}
}

func TestChildProcesses(t *testing.T) { job(t, 2, compile(t, "children.c"), mpirun) }

func TestSignalHandlers(t *testing.T) { job(t, 3, compile(t, "signals.c")) }

func TestFloatingPointTraps(t *testing.T) { job(t, 3, compile(t, "traps.c")) }

func TestManyRanks(t *testing.T) { job(t, 256, compile(t, "hello.c")) }

func TestLoads(t *testing.T) {
	for _, load := range []string{"flood", "reverse", "huge", "idle"} {
		t.Run(load, func(t *testing.T) { job(t, 2, compile(t, "loads.c"), load) })
	}
}

var stressDuration = flag.Duration("stress", 2*time.Second, "how long each run of the stress test lasts")

// No wait has a time-out, so a lost message or wake-up stops the job until the deadline.
func TestStress(t *testing.T) {
	program, seed := compile(t, "stress.c"), strconv.Itoa(rand.IntN(1e9))
	for _, run := range []struct {
		ranks, threads int
		env            string
	}{
		{2, 1, "TUTTI_SINGLE_COPY=on"},
		{2, 4, "TUTTI_SINGLE_COPY=off"},
		{3, 3, "TUTTI_DIRECT_CALLS=off"},
		{5, 1, "TUTTI_UNEXPECTED_LIMIT=16K"},
		{7, 2, "TUTTI_SINGLE_COPY=on"},
	} {
		t.Run(fmt.Sprintf("%+v", run), func(t *testing.T) {
			t.Log("seed", seed)
			allFinish(run.ranks)(t, execute(*stressDuration+deadline, []string{"GOGC=1", run.env},
				mpirun, "-n", strconv.Itoa(run.ranks), program, strconv.Itoa(run.threads), fmt.Sprint(stressDuration.Seconds()), seed))
		})
	}
}

func TestBusyCollector(t *testing.T) {
	t.Setenv("GOGC", "1")
	for _, source := range []string{"threads.c", "signals.c", "operations.c"} {
		t.Run(source, func(t *testing.T) { job(t, 3, compile(t, source)) })
	}
}
