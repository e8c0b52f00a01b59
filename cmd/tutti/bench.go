package main

import (
	"fmt"
	"os"
	"syscall"

	"github.com/tutti-mpi/tutti/internal/launch"
)

// bench hands the process over to a program of its own, which holds the core
// and the charts that would slow every start of the launcher.
func bench(args []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	home, err := launch.Prefix()
	if err != nil {
		return err
	}
	program := home + "/lib/tutti/bench"
	err = syscall.Exec(program, append([]string{program, "--launcher", self}, args...), os.Environ())
	return fmt.Errorf("cannot run %s, which make install puts there: %w", program, err)
}
