package ccall

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"testing"
	"time"

	"github.com/tutti-mpi/tutti/internal/toolchain"
)

// run runs a command that must succeed, with one more environment variable, and returns its output.
func run(t *testing.T, variable string, command ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = append(os.Environ(), variable)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", command, err, out)
	}
	return string(out)
}

// build builds a program in testdata for the architecture of the Go tool.
func build(t *testing.T, name, variable string) string {
	t.Helper()
	if testing.Short() {
		t.Skip("it builds a program")
	}
	if host := run(t, variable, "go", "env", "GOHOSTARCH"); host != runtime.GOARCH+"\n" {
		t.Skip("it runs a program, which an emulated test cannot")
	}
	program := t.TempDir() + "/" + name
	run(t, variable, "go", "build", "-o", program, "./testdata/"+name)
	return program
}

func TestCall(t *testing.T) {
	program := build(t, "caller", "CGO_ENABLED=1")
	t.Run("from a goroutine", func(t *testing.T) { run(t, "GOGC=1", program, "goroutine") })
	if !toolchain.DirectCalls {
		return
	}
	t.Run("in a direct call", func(t *testing.T) { run(t, "GOGC=1", program, "direct") })
	t.Run("a debugger unwinds through the gate", func(t *testing.T) {
		if _, err := exec.LookPath("gdb"); err != nil {
			t.Skip(err)
		}
		// Only the first thread runs on. It stops twice, once with each alignment of the stack.
		out := run(t, "GOGC=1", "gdb", "-nx", "-q", "-batch", "-ex", "break misalignment", "-ex", "run", "-ex", "bt",
			"-ex", "set scheduler-locking on", "-ex", "continue", "-ex", "bt", "--args", program, "direct")
		backtrace := regexp.MustCompile(`(?sU)#0 +misalignment .*ccall\.Call .*main\.check .*run_directly .*thread_main `)
		if len(backtrace.FindAllString(out, -1)) != 2 {
			t.Error(out)
		}
	})
}

func TestLinksWithoutCgo(t *testing.T) {
	run(t, "GOGC=1", build(t, "nocgo", "CGO_ENABLED=0"))
}
