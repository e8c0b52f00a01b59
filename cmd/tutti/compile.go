package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// compile becomes the compiler, or with -show prints its command line.
func compile(name string, args []string) error {
	values, err := settings.Load(os.Getenv)
	if err != nil {
		return err
	}
	home, err := prefix()
	if err != nil {
		return err
	}
	compiler, variable := strings.Fields(values.CC), "TUTTI_CC" // it may have several words, as in "ccache gcc"
	if name == "mpicxx" {
		compiler, variable = strings.Fields(values.CXX), "TUTTI_CXX"
	}
	if len(compiler) == 0 {
		return fault.New(fault.Arg, "%s: the compiler's name is blank: set %s to one", name, variable)
	}
	show := slices.Contains(args, "-show")
	args = slices.DeleteFunc(args, func(arg string) bool { return arg == "-show" })

	command := slices.Concat(compiler, []string{"-I" + home + "/include"}, args)
	if links(args, show) {
		lib := home + "/lib"
		rpath := []string{"-Wl,-rpath," + lib}
		if strings.Contains(lib, ",") {
			rpath = []string{"-Xlinker", "-rpath", "-Xlinker", lib}
		}
		// The directory goes first, so that a -L of the user's cannot bring in another MPI.
		command = slices.Concat(slices.Insert(command, len(compiler)+1, "-L"+lib), rpath, []string{"-lmpi"})
	}
	if show {
		fmt.Println(shellLine(command))
		return nil
	}

	path, err := exec.LookPath(command[0])
	if err != nil {
		return fmt.Errorf("%s: %w: install it, or set %s to a compiler", name, err, variable)
	}
	found, _ := os.Stat(path)
	if self, _ := os.Stat("/proc/self/exe"); os.SameFile(found, self) {
		return fault.New(fault.Arg, "%s would run itself (%s): set %s to a real compiler", name, path, variable)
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

// shellLine joins words so that a shell would split them again.
func shellLine(words []string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_+=/.,:@%"
	quoted := slices.Clone(words)
	for i, word := range words {
		if word == "" || strings.Trim(word, plain) != "" {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
