package endtoend

import (
	"debug/elf"
	"os/exec"
	"testing"
)

// Programs that check the results of MPI's functions, and whether they are
// written to use the _c forms too.
var suites = []struct {
	source string
	large  bool
}{
	{"environment.c", false},
	{"p2p.c", true},
	{"requests.c", true},
	{"datatypes.c", true},
	{"operations.c", true},
	{"collectives.c", true},
	{"communicators.c", false},
	{"sessions.c", false},
	{"errors.c", false},
	{"threads.c", false},
	{"profiled.c", false},
}

func TestLibrary(t *testing.T) {
	for _, s := range suites {
		t.Run(s.source, func(t *testing.T) {
			program := compile(t, s.source)
			t.Run("without a launcher", func(t *testing.T) { bothRoutes(t, allFinish(1), program) })
			for _, ranks := range []int{1, 2, 3, 7} {
				job(t, ranks, program)
			}
			if s.large {
				t.Run("large counts", func(t *testing.T) { job(t, 3, compile(t, s.source, "-DLARGE")) })
			}
		})
	}
}

func dynamicSymbols(t *testing.T, path string) []elf.Symbol {
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	symbols, err := file.DynamicSymbols()
	if err != nil {
		t.Fatal(err)
	}
	return symbols
}

func TestEveryFunctionIsCalled(t *testing.T) {
	programs := []string{compile(t, "failures.c")}
	for _, s := range suites {
		programs = append(programs, compile(t, s.source))
		if s.large {
			programs = append(programs, compile(t, s.source, "-DLARGE"))
		}
	}
	called := map[string]bool{}
	for _, program := range programs {
		for _, symbol := range dynamicSymbols(t, program) {
			called[symbol.Name] = true
		}
	}
	for _, f := range functions {
		for _, suffix := range f.Suffixes() {
			if name := "MPI_" + f.Name + suffix; !called[name] {
				t.Errorf("no test calls %s", name)
			}
		}
	}
}

func TestHandlerThrowsInCxx(t *testing.T) {
	if _, err := exec.LookPath("c++"); err != nil {
		missing(t, "no C++ compiler: %v", err)
	}
	job(t, 2, compile(t, "throws.cc"))
}
