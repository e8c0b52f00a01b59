package endtoend

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/toolchain"
)

// These tests check that a C program cannot tell that it has a Go runtime in it.

// underLimits returns a command that runs each of two ranks after some ulimit commands.
func underLimits(limits string, command ...string) []string {
	return append([]string{mpirun, "-n", "2", "sh", "-c", "ulimit " + limits + ` && exec "$@"`, "sh"}, command...)
}

func TestSignalHandlersHaveAFullStack(t *testing.T) {
	program := compile(t, "handlers.c")
	for _, way := range []string{"sigaction", "system-call", "onstack", "small-signal-stack", "threads"} {
		t.Run(way, func(t *testing.T) {
			allFinish(2)(t, execute(deadline, []string{"GOGC=1"}, underLimits("-s 8192", program, way)...))
		})
	}
}

func TestSignalsAreTheProgramsAlone(t *testing.T) {
	allFinish(2)(t, execute(deadline, nil, mpirun, "-n", "2", compile(t, "handlers.c"), "pending"))
}

func TestHandlerThatOverflowsHitsAGuard(t *testing.T) {
	if r := execute(deadline, nil, underLimits("-s 8192", compile(t, "handlers.c"), "overflow")...); r.status != 139 {
		t.Error(r)
	}
}

func TestLeavingACallHalfDoneIsReported(t *testing.T) {
	for want, command := range map[string][]string{
		"a signal handler called MPI":   {compile(t, "handlers.c"), "calls-mpi"},
		"a callback threw an exception": {compile(t, "callback_throws.cc")},
	} {
		for _, direct := range []string{"on", "off"} {
			r := execute(deadline, []string{"TUTTI_DIRECT_CALLS=" + direct}, command...)
			if r.status != int(fault.Other) || !strings.Contains(r.stderr, want) {
				t.Errorf("with direct calls %s: want %q, got %v", direct, want, r)
			}
		}
	}
}

func TestQueryInASignalHandler(t *testing.T) {
	if r := execute(deadline, nil, compile(t, "handlers.c"), "calls-mpi"); toolchain.DirectCalls && r.stdout != "answered\n" {
		t.Error(r)
	}
}

func TestThreadsAndAddressSpace(t *testing.T) {
	program := compile(t, "own_process.c")
	for _, c := range []struct{ limits, program, way string }{
		{"-s 8192", program, "main-exits"},
		{"-s 8192", program, "main-exits-first"},
		{"-s 8192", program, "many-threads"},
		{"-s 8192", program, "key-destructor"},
		{"-s 8192", program, "is-left-alone"},
		{"-s 8192", program, "is-small"},
		{"-s hard", program, "is-small"},
		{"-v 1000000", program, "allocates"},
		{"-v 1000000 && ulimit -s 1000000", program, "allocates"},
		{"-d 1000000 && ulimit -s hard", program, "allocates"},
		{"-s 8192", compile(t, "own_process.c", "-DLARGE_TLS"), "nothing"},
	} {
		t.Run(c.way+" "+c.limits, func(t *testing.T) {
			limits := strings.ReplaceAll(c.limits, "hard", `"$(ulimit -Hs)"`)
			allFinish(2)(t, execute(deadline, nil, underLimits(limits, c.program, c.way)...))
		})
	}
}

// Go starts a sixth if it needs a thread while one of its own is just about to become idle.
func TestFiveThreadsSuffice(t *testing.T) {
	var r result
	for range 50 {
		r = execute(deadline, nil, mpirun, "-n", "1", compile(t, "own_process.c"), "has-five-threads")
		if r.status == 0 {
			return
		}
	}
	t.Error(r)
}

func TestLimitThatIsTooLowIsNamed(t *testing.T) {
	program := compile(t, "hello.c")
	for _, limit := range []string{"-v 9000", "-v 30000", "-v 60000", "-v 100000", "-d 8000", "-d 30000"} {
		r := execute(deadline, nil, "sh", "-c", "ulimit "+limit+` && exec "$0"`, program)
		if r.status == 0 || !regexp.MustCompile(`^tutti: .*ulimit `+limit[:2]+`.*\n$`).MatchString(r.stderr) {
			t.Errorf("ulimit %s: %v", limit, r)
		}
	}
}

// Root is exempt from the limit, so the program runs as a user who has no other process.
func TestThreadLimitIsNamed(t *testing.T) {
	need(t, "setpriv", "prlimit")
	asUser := []string{"setpriv", "--reuid=61234", "--inh-caps=+dac_override", "--ambient-caps=+dac_override"}
	if r := execute(deadline, nil, append(asUser, "true")...); r.status != 0 {
		missing(t, "cannot change user: %v", r)
	}
	r := execute(deadline, nil, append(asUser, "prlimit", "--nproc=2", compile(t, "hello.c"))...)
	if r.status == 0 || !regexp.MustCompile(`^tutti: .*ulimit -u, which is 2 .*\n$`).MatchString(r.stderr) {
		t.Error(r)
	}
}

func TestStaticTLSBehindAWrapper(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a", "b"} {
		source := writeFile(t, name+".c", `__thread char `+name+`[100000] __attribute__((tls_model("initial-exec"))); char *get_`+name+`(void) { return `+name+`; }`)
		output(t, "cc", "-shared", "-fPIC", "-o", dir+"/lib"+name+".so", source)
	}
	jemalloc, _ := filepath.Glob("/usr/lib/*/libjemalloc.so.2")
	if jemalloc == nil {
		missing(t, "jemalloc is not installed")
	}
	swapped := linkedTo(t, "libmpich.so.12")
	for name, command := range map[string][]string{
		"two libraries":   {"LD_PRELOAD=" + dir + "/liba.so:" + dir + "/libb.so", "GLIBC_TUNABLES=glibc.malloc.check=0", swapped},
		"jemalloc":        {"LD_PRELOAD=" + jemalloc[0], swapped},
		"ThreadSanitizer": {"setarch", "-R", compile(t, "hello.c", "-fsanitize=thread")},
	} {
		t.Run(name, func(t *testing.T) {
			allFinish(2)(t, execute(deadline, nil, append([]string{mpirun, "-n", "2", "env"}, command...)...))
		})
	}
}
