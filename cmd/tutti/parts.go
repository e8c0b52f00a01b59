package main

import (
	"fmt"
	"os"
	"syscall"

	"github.com/tutti-mpi/tutti/internal/launch"
)

// handOver turns the process into a program in lib/tutti. Those hold the core,
// the charts and the templates that would slow every start of the launcher.
func handOver(name string, args ...string) error {
	home, err := launch.Prefix()
	if err != nil {
		return err
	}
	program := home + "/lib/tutti/" + name
	err = syscall.Exec(program, append([]string{program}, args...), os.Environ())
	return fmt.Errorf("cannot run %s, which make install puts there: %w", program, err)
}

func bench(args []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return handOver("bench", append([]string{"--launcher", self}, args...)...)
}
