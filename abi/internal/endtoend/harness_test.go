// Package endtoend installs Tutti, compiles the C programs in testdata with
// mpicc, and runs them under mpirun.
package endtoend

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tutti-mpi/tutti/abi/internal/api"
)

var (
	scratch   string // a temporary folder for the whole run
	tree      string // the installed tree, moved since to a path with a space
	mpirun    string
	functions []api.Function
)

func TestMain(m *testing.M) {
	flag.Parse()
	if testing.Short() {
		fmt.Println("skipping the end-to-end tests, which build and install Tutti")
		return
	}
	if signal.Ignored(syscall.SIGHUP) { // under nohup. The jobs would inherit that, and they inherit no handler
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	err := install()
	status := 1
	if err != nil {
		log.Print(err)
	} else {
		status = m.Run()
	}
	os.RemoveAll(scratch)
	os.Exit(status)
}

func install() (err error) {
	functions, err = api.Functions()
	if err != nil {
		return err
	}
	scratch, err = os.MkdirTemp("", "tutti")
	if err != nil {
		return err
	}
	if built := os.Getenv("TEST_BUILD"); built != "" { // make then rebuilds only what has changed
		if r := execute(deadline, nil, "cp", "-a", built, scratch+"/build"); r.status != 0 {
			return fmt.Errorf("copy TEST_BUILD: %v", r)
		}
	}
	stage := filepath.Join(scratch, "staging area")
	r := execute(10*time.Minute, nil, "make", "-j2", "-C", "../../..", "install", "BUILD="+scratch+"/build", "DESTDIR="+stage, "PREFIX=/opt/it's mpi")
	if r.status != 0 {
		return fmt.Errorf("make install: %v", r)
	}
	if err := os.Rename(scratch+"/build", scratch+"/old build"); err != nil {
		return err
	}
	tree = filepath.Join(scratch, "moved tree")
	mpirun = tree + "/bin/mpirun"
	if err := os.Rename(stage+"/opt/it's mpi", tree); err != nil {
		return err
	}

	var renames strings.Builder
	for _, f := range functions {
		if slices.Contains(f.Suffixes(), "_c") {
			fmt.Fprintf(&renames, "#define MPI_%[1]s MPI_%[1]s_c\n", f.Name)
		}
	}
	return errors.Join(os.WriteFile(scratch+"/large.h", []byte(renames.String()), 0o644), writeForms())
}

// copyBuild spares a test of the Makefile from compiling everything again.
func copyBuild(t *testing.T, to string) { output(t, "cp", "-a", scratch+"/old build", to) }

// writeForms writes the header that turns each blocking collective into FORM's; see check.h.
func writeForms() error {
	var text strings.Builder
	for _, f := range functions {
		if f.Is("forms") {
			fmt.Fprintf(&text, "#undef MPI_%[1]s\n#define MPI_%[1]s(...) FORM(MPI_I%[2]s, MPI_%[1]s_init, __VA_ARGS__)\n", f.Name, strings.ToLower(f.Name))
		}
	}
	return os.WriteFile(scratch+"/forms.h", []byte(text.String()), 0o644)
}

type result struct {
	status         int // -1 if the command did not start, or did not end by itself
	stdout, stderr string
	err            error
}

func (r result) String() string {
	return fmt.Sprintf("status %d (%v)\nstdout:\n%s\nstderr:\n%s", r.status, r.err, r.stdout, r.stderr)
}

func execute(limit time.Duration, env []string, command ...string) result {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = append(os.Environ(), env...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, 5*time.Second
	err := cmd.Run()
	return result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String(), err}
}

const deadline = time.Minute

// output runs a command that must succeed.
func output(t testing.TB, command ...string) string {
	t.Helper()
	r := execute(deadline, nil, command...)
	if r.status != 0 {
		t.Fatalf("%q: %v", command, r)
	}
	return r.stdout
}

// compile returns the program built from a file in testdata.
func compile(t testing.TB, source string, flags ...string) string {
	t.Helper()
	program := filepath.Join(scratch, source+strings.Join(flags, "")+".out")
	if _, err := os.Stat(program); err == nil {
		return program
	}
	wrapper := "/bin/mpicc"
	if filepath.Ext(source) == ".cc" {
		wrapper = "/bin/mpicxx"
	}
	if slices.Contains(flags, standardABI) {
		wrapper += "_abi"
	}
	output(t, append([]string{
		tree + wrapper, "-O1", "-Wall", "-Werror", "-pthread", "-I" + scratch, "-o", program, "testdata/" + source, "-lm",
	}, flags...)...)
	return program
}

// bothRoutes runs a command with direct calls on and off, and checks each result.
func bothRoutes(t *testing.T, check func(*testing.T, result), command ...string) {
	for _, direct := range []string{"on", "off"} {
		t.Run("direct="+direct, func(t *testing.T) {
			check(t, execute(deadline, []string{"TUTTI_DIRECT_CALLS=" + direct}, command...))
		})
	}
}

// allFinish checks that a job succeeded and that each of its ranks said so.
func allFinish(ranks int) func(*testing.T, result) {
	return func(t *testing.T, r result) {
		var want []string
		for rank := range ranks {
			want = append(want, fmt.Sprintf("ok %d\n", rank))
		}
		slices.Sort(want)
		if r.status != 0 || !slices.Equal(slices.Sorted(strings.Lines(r.stdout)), want) {
			t.Error(r)
		}
	}
}

// job runs a command under mpirun and checks that every rank finishes.
func job(t *testing.T, ranks int, command ...string) {
	t.Run(fmt.Sprintf("ranks=%d", ranks), func(t *testing.T) {
		bothRoutes(t, allFinish(ranks), append([]string{mpirun, "-n", strconv.Itoa(ranks)}, command...)...)
	})
}

// missing skips a test that this machine cannot run, unless it is CI's.
func missing(t *testing.T, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}
