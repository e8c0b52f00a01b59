package endtoend

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tutti-mpi/tutti/internal/toolchain"

	"github.com/tutti-mpi/tutti/abi/internal/api"
)

// writeInner writes the header with which steady.c watches the functions that the table flags inner.
func writeInner(t *testing.T) {
	var macros, names strings.Builder
	for i, f := range functions {
		fmt.Fprintf(&names, "%q,\n", f.Symbol())
		if !f.Is("inner") {
			continue
		}
		define := fmt.Sprintf("#undef %[1]s\n#define %[1]s(...) COUNTED(%[2]d, P%[1]s", f.Symbol(), i)
		if slices.Contains(f.Suffixes(), "_c") {
			fmt.Fprintf(&macros, "#ifdef LARGE\n%s_c(__VA_ARGS__))\n#else\n%[1]s(__VA_ARGS__))\n#endif\n", define)
		} else {
			fmt.Fprintf(&macros, "%s(__VA_ARGS__))\n", define)
		}
	}
	text := fmt.Sprintf("%senum { FUNCTIONS = %d };\nstatic const char *const names[] = {\n%s};\n", &macros, len(functions), &names)
	if err := os.WriteFile(scratch+"/inner.h", []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

// steadyFunctions runs each part of steady.c, and returns the functions that have become steady.
func steadyFunctions(t *testing.T, command ...string) map[string]bool {
	steady := map[string]bool{}
	for _, part := range []string{"queries", "transfers", "collectives", "windows"} {
		t.Run(part, func(t *testing.T) {
			r := execute(10*time.Minute, nil, slices.Concat([]string{mpirun}, command, []string{part})...)
			if r.status != 0 {
				t.Fatalf("status %d (%v):\n%s", r.status, r.err, r.stderr)
			}
			for line := range strings.Lines(r.stdout) {
				switch words := strings.Fields(line); words[0] {
				case "steady":
					steady[words[1]] = true
				case "unsteady":
					t.Error(strings.TrimSpace(line))
				}
			}
		})
	}
	return steady
}

func needDirectCalls(t *testing.T) {
	if !toolchain.DirectCalls {
		t.Skip("this build has no direct calls")
	}
}

// Restricted Go cannot allocate, so a call that neither crosses cgo nor calls malloc allocates nothing.
func TestSteadyState(t *testing.T) {
	needDirectCalls(t)
	writeInner(t)
	for _, c := range []struct {
		name     string
		ranks    int
		network  []string
		standard bool
	}{
		{"2 ranks", 2, nil, false}, {"3 ranks", 3, nil, false},
		{"2 ranks over TCP", 2, overTCP, false}, {"3 ranks over TCP", 3, overTCP, false},
		{"standard ABI and large counts", 2, nil, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			var flags []string
			if c.standard {
				flags = []string{standardABI, "-DLARGE"}
			}
			program := compile(t, "steady.c", flags...)
			steady := steadyFunctions(t, slices.Concat(c.network, []string{"-n", strconv.Itoa(c.ranks), program})...)
			for _, f := range functions {
				offered := !c.standard || api.Standard.Functions(f) != nil && !f.Is("removed")
				if f.Is("inner") && offered && !steady[f.Symbol()] {
					t.Errorf("steady.c has no case in which %s is steady", f.Symbol())
				}
			}
		})
	}
}

// Without direct calls every call crosses cgo, which the program must see.
func TestSteadyStateSeesCrossings(t *testing.T) {
	needDirectCalls(t)
	writeInner(t)
	r := mpirunWith([]string{"--direct-calls=off"}, "-n", "2", compile(t, "steady.c"), "queries")
	if r.status != 0 || !strings.Contains(r.stdout, "unsteady MPI_Comm_rank") || strings.Contains("\n"+r.stdout, "\nsteady") {
		t.Error(r)
	}
}

func TestSteadyStateInFortran(t *testing.T) {
	needDirectCalls(t)
	need(t, "gfortran")
	for _, binding := range []string{"77", "90", "2008"} {
		t.Run(binding, func(t *testing.T) {
			program := t.TempDir() + "/program"
			output(t, tree+"/bin/mpifort", "-O1", "-w", "-DBINDING="+binding, "-o", program, "testdata/fortran/steady.F90", "testdata/slow_calls.c")
			allFinish(2)(t, mpirunWith(nil, "-n", "2", program))
		})
	}
}
