package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/launch/proc"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// compile replaces the process with the compiler, or prints what a build system asks about its command line.
func compile(name string, args []string) error {
	if _, err := applySiteFile(); err != nil {
		return err
	}
	values, err := settings.Load(os.Getenv)
	if err != nil {
		return err
	}
	prefix, err := proc.Prefix()
	if err != nil {
		return err
	}
	compiler, variable := strings.Fields(values.CC), "TUTTI_CC" // it may have several words, as in "ccache gcc"
	fortran, libraries := strings.HasPrefix(name, "mpif"), []string{"-lmpi"}
	include := prefix + "/include"
	if strings.HasSuffix(name, "_abi") {
		include, libraries = include+"/mpi_abi", []string{"-lmpi_abi"}
	}
	if fortran {
		compiler, variable, libraries = strings.Fields(values.FC), "TUTTI_FC", []string{"-lmpifort", "-lmpi"}
	} else if !strings.HasPrefix(name, "mpicc") {
		compiler, variable = strings.Fields(values.CXX), "TUTTI_CXX"
	}
	if len(compiler) == 0 {
		return fault.New(fault.Arg, "%s: the compiler's name is blank: set %s to one", name, variable)
	}
	var question string
	if i := slices.IndexFunc(args, isQuestion); i >= 0 {
		question = args[i]
		args = slices.DeleteFunc(args, isQuestion)
	}
	show := question != ""

	path, lookupErr := exec.LookPath(compiler[0])
	if lookupErr != nil && (!show || fortran) {
		return fmt.Errorf("%s: %w: install it, or set %s to a compiler", name, lookupErr, variable)
	}
	found, _ := os.Stat(path)
	if self, _ := os.Stat("/proc/self/exe"); os.SameFile(found, self) {
		return fault.New(fault.Arg, "%s would run itself (%s): set %s to a real compiler", name, path, variable)
	}
	var flags []string
	if fortran {
		flags, err = fortranFlags(compiler, prefix)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	w := wrapping{
		compiler: compiler, compile: append(flags, "-I"+include),
		// The directory goes first, so that a -L of the user's cannot bring in another MPI.
		search: []string{"-L" + prefix + "/lib"}, link: append(runPath(prefix+"/lib"), libraries...),
	}
	w.addUserFlags(strings.TrimPrefix(variable, "TUTTI_"))
	if show {
		return w.answer(name, question, args)
	}
	command := w.command(args, false)
	return fmt.Errorf("%s: cannot run %s: %w", name, path, syscall.Exec(path, command, os.Environ()))
}

func runPath(lib string) []string {
	if strings.Contains(lib, ",") {
		return []string{"-Xlinker", "-rpath", "-Xlinker", lib}
	}
	return []string{"-Wl,-rpath," + lib}
}

// wrapping is what a wrapper adds to the user's arguments.
type wrapping struct {
	compiler, compile []string
	search, link      []string // when linking, before and after those arguments
}

// addUserFlags adds the flags in Open MPI's variables. There they replace the wrapper's own, but no program builds without Tutti's.
func (w *wrapping) addUserFlags(language string) {
	words := func(name string) []string { return strings.Fields(os.Getenv("OMPI_" + name)) }
	compilerFlags := map[string]string{"CC": "CFLAGS", "CXX": "CXXFLAGS", "FC": "FCFLAGS"}[language]
	w.compile = slices.Concat(w.compile, words("CPPFLAGS"), words(compilerFlags))
	w.link = slices.Concat(w.link, words("LDFLAGS"), words("LIBS"))
}

func (w *wrapping) command(args []string, hasInput bool) []string {
	if links(args, hasInput) {
		return slices.Concat(w.compiler, w.compile, w.search, args, w.link)
	}
	return slices.Concat(w.compiler, w.compile, args)
}

// links reports whether the compiler will link. Without an input, as in
// "mpicc -v", a library on the command line would make it try to.
func links(args []string, hasInput bool) bool {
	for i, arg := range args {
		switch {
		case i > 0 && strings.HasPrefix(args[i-1], "-X"): // meant for another tool, as in "-Xlinker -E"
		case slices.Contains([]string{"-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"}, arg):
			return false
		case arg == "-" || !strings.HasPrefix(arg, "-") || strings.HasPrefix(arg, "-l"):
			hasInput = true
		}
	}
	return hasInput
}
