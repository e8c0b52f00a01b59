package endtoend

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOutputSurvivesAKill(t *testing.T) {
	need(t, "gfortran")
	program, fortran := compile(t, "output.c"), t.TempDir()+"/program"
	output(t, tree+"/bin/mpifort", "-o", fortran, "testdata/fortran/output.f90")
	launched := func(command ...string) []string { return append([]string{mpirun, "-n", "1"}, command...) }
	toFile := func(command ...string) []string {
		return launched(append([]string{"sh", "-c", `"$@" >"$0"; cat "$0"`, t.TempDir() + "/log"}, command...)...)
	}
	for name, command := range map[string][]string{
		"C":                 launched(program, "late"),
		"before MPI_Init":   launched(program, "early"),
		"spawned":           launched(program, "spawn"),
		"no launcher":       {program, "in_use"},
		"C to a file":       toFile(program, "late"),
		"C++":               launched(compile(t, "output.cc")),
		"Fortran":           launched(fortran),
		"Fortran to a file": toFile(fortran),
		"Python":            launched("-x", "PYTHONUNBUFFERED=", testTool(t, "conda/bin/python"), "-c", "import os; print('last words'); os.kill(os.getpid(), 9)"),
	} {
		if r := execute(deadline, nil, command...); r.stdout != "last words\n" {
			t.Errorf("%s: %v", name, r)
		}
	}
	if r := execute(deadline, nil, launched(program, "own_buffer")...); r.stdout != "" {
		t.Errorf("the program's own buffering did not hold: %v", r)
	}
}

func TestAbortFlushesFortranUnits(t *testing.T) {
	need(t, "gfortran")
	program, log := t.TempDir()+"/program", t.TempDir()+"/log"
	output(t, tree+"/bin/mpifort", "-o", program, "testdata/fortran/abort_with_file.f90")
	r := execute(deadline, nil, mpirun, "-n", "1", program, log)
	if got, _ := os.ReadFile(log); r.status != 3 || string(got) != "last words\n" {
		t.Errorf("the file has %q after %v", got, r)
	}
}

func TestOutputIsByteForByte(t *testing.T) {
	want := make([]byte, 1<<20)
	for i := range want {
		want[i] = byte(i)
	}
	if got := output(t, mpirun, "-n", "1", compile(t, "output.c"), "bytes"); got != string(want)+strings.Repeat("x", 1<<20) {
		t.Errorf("got %d bytes, which are not those written", len(got))
	}
}

func TestOutputOfPythonSurvivesSignals(t *testing.T) {
	const script = `import signal, sys, sitecustomize
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
print(sitecustomize.letter * 20_000_000, end="", flush=True)
signal.setitimer(signal.ITIMER_REAL, 0)`
	site := filepath.Dir(writeFile(t, "sitecustomize.py", "letter = 'x'"))
	got := output(t, mpirun, "-n", "1", "-x", "PYTHONUNBUFFERED=", "-x", "PYTHONPATH="+site, testTool(t, "conda/bin/python"), "-c", script)
	if got != strings.Repeat("x", 20_000_000) {
		t.Errorf("got %d bytes", len(got))
	}
}
