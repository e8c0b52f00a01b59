package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// installed is the prefix of the binary under test, whose bin is first on PATH.
var installed string

func TestMain(m *testing.M) {
	testscript.Main(withInstallation{m}, map[string]func(){"rank": fakeRank})
}

type withInstallation struct{ *testing.M }

func (m withInstallation) Run() int {
	if signal.Ignored(syscall.SIGHUP) { // under nohup. The jobs would inherit that, and they inherit no handler
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	var err error
	installed, err = os.MkdirTemp("", "tutti")
	if err == nil {
		defer os.RemoveAll(installed)
		err = install(filepath.Join(installed, "bin"))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return m.M.Run()
}

func install(bin string) error {
	build := exec.Command("go", "build", "-buildvcs=false", "-o", bin+"/tutti", ".")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	err := build.Run()
	for _, name := range []string{"mpirun", "mpiexec", "mpicc", "mpicxx", "mpicc_abi", "mpicxx_abi"} {
		err = errors.Join(err, os.Symlink("tutti", filepath.Join(bin, name)))
	}
	fakes, absErr := filepath.Abs("testdata/fakes")
	return errors.Join(err, absErr, os.Setenv("PATH", bin+":"+fakes+":"+os.Getenv("PATH")))
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:      "testdata",
		Deadline: time.Now().Add(3 * time.Minute),
		Setup:    func(env *testscript.Env) error { env.Setenv("PREFIX", installed); return nil },
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// status N command... runs a command that must exit with N.
			"status": func(ts *testscript.TestScript, _ bool, args []string) {
				got, err := 0, ts.Exec(args[1], args[2:]...)
				if exit, ok := errors.AsType[*exec.ExitError](err); ok {
					got, err = exit.ExitCode(), nil
				}
				ts.Check(err)
				if strconv.Itoa(got) != args[0] {
					ts.Fatalf("exit status %d, want %s", got, args[0])
				}
			},
		},
	})
}
