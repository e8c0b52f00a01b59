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
	"github.com/tutti-mpi/tutti/internal/report"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// compile replaces the process with the compiler, or with -show prints its command line.
func compile(name string, args []string) error {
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
	// Build systems ask in each of these ways, and MPICH answers them all alike.
	shows := func(arg string) bool {
		return slices.Contains([]string{"-show", "-compile-info", "-compile_info", "-link-info", "-link_info"}, arg)
	}
	show := slices.ContainsFunc(args, shows)
	args = slices.DeleteFunc(args, shows)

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
	flags = append(flags, "-I"+include)
	command := slices.Concat(compiler, flags, args)
	if links(args, show) {
		lib := prefix + "/lib"
		rpath := []string{"-Wl,-rpath," + lib}
		if strings.Contains(lib, ",") {
			rpath = []string{"-Xlinker", "-rpath", "-Xlinker", lib}
		}
		// The directory goes first, so that a -L of the user's cannot bring in another MPI.
		command = slices.Concat(slices.Insert(command, len(compiler)+len(flags), "-L"+lib), rpath, libraries)
	}
	if show {
		fmt.Println(report.ShellLine(command...))
		return nil
	}
	return fmt.Errorf("%s: cannot run %s: %w", name, path, syscall.Exec(path, command, os.Environ()))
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
