package endtoend

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestBacktraceReachesTheProgram(t *testing.T) {
	need(t, "gdb")
	program := compile(t, "debugged.c", "-g", "-O0")
	for _, way := range []string{"fault", "direct-fault", "libc", "operator", "nested", "wait", "direct-wait", "scheduler", "fault thread", "nested thread"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			gdb := []string{"gdb", "-nx", "-q", "-batch", "-ex", "handle SIGALRM stop", "-ex", "run", "-ex", "bt", "--args", program}
			r := execute(deadline, nil, slices.Concat([]string{mpirun, "-n", "1"}, gdb, strings.Fields(way))...)
			outermost := "main"
			if strings.HasSuffix(way, "thread") {
				outermost = "start_thread"
			}
			if !regexp.MustCompile(`(?s) P?MPI_\w+ .* call \(mark=0x1234\) at .* ` + outermost + ` `).MatchString(r.stdout) {
				t.Error(r)
			}
		})
	}
}

func TestAddressSanitizerFindsShortBuffers(t *testing.T) {
	for _, abi := range [][]string{nil, {standardABI}} {
		program := compile(t, "short_buffers.c", append(abi, "-g", "-O0", "-fsanitize=address")...)
		r := execute(deadline, nil, mpirun, "-n", "2", program, t.TempDir()+"/file")
		if r.status != 0 || !strings.Contains(r.stdout, "\nok 0\n") {
			t.Errorf("%q: status %d\n%s", abi, r.status, r.stderr)
		}
	}
}

func TestCorrectProgramsAreCleanUnderAddressSanitizer(t *testing.T) {
	for _, source := range []string{"p2p.c", "collectives.c", "topologies.c", "intercomms.c", "windows.c"} {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			program := compile(t, source, "-O0", "-fsanitize=address")
			allFinish(3)(t, execute(deadline, []string{"ASAN_OPTIONS=detect_leaks=0"}, mpirun, "-n", "3", program))
		})
	}
	allFinish(2)(t, execute(deadline, nil, mpirun, "-n", "2", compile(t, "hello.c", "-fsanitize=address")))
}

func TestCorrectProgramsAreCleanUnderMemcheck(t *testing.T) {
	need(t, "valgrind")
	for source, flag := range map[string]string{"hello.c": "--leak-check=full", "attributes.c": "--leak-check=no", "topologies.c": "--leak-check=no"} {
		r := execute(deadline, nil, mpirun, "-n", "2", "env", "valgrind", "-q", flag, compile(t, source))
		allFinish(2)(t, r)
		if r.stderr != "" {
			t.Errorf("%s: %v", source, r)
		}
	}
}

func TestMemcheckFindsBugs(t *testing.T) {
	need(t, "valgrind")
	r := execute(deadline, nil, mpirun, "-n", "2", "valgrind", "-q", compile(t, "bugs.c", "-g", "-O0", "-w"))
	for _, want := range []string{
		`Invalid write of size 4\n.* main \(@overflow\)`,
		`uninitialised value.*\n.* main \(@unset\)`,
		`Unaddressable byte.*\n(.* (at|by) .*\n)+.* main \(@send\)`,
		`Invalid write.*\n(.* (at|by) .*\n)+.* inside a block of size 40 free'd`,
	} {
		if !regexp.MustCompile(placesIn(t, "bugs.c")(want)).MatchString(r.stderr) {
			t.Errorf("want %q, got %v", want, r)
		}
	}
}

func TestValgrindsProfilers(t *testing.T) {
	need(t, "valgrind")
	for tool, want := range map[string]string{"callgrind": "MPI_Allreduce", "massif": "snapshot="} {
		dir := t.TempDir()
		allFinish(2)(t, execute(deadline, nil, mpirun, "-n", "2", "valgrind", "-q", "--tool="+tool, "--"+tool+"-out-file="+dir+"/%q{PMI_RANK}", compile(t, "hello.c")))
		if text, err := os.ReadFile(dir + "/1"); !strings.Contains(string(text), want) {
			t.Errorf("%s's profile lacks %q: %v", tool, want, err)
		}
	}
}
