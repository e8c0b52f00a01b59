package main

import (
	"fmt"
	"os"
	"syscall"

	"github.com/tutti-mpi/tutti/internal/launch/proc"
)

// execTool replaces the process with a program in lib/tutti. Those are separate because they hold
// the core, charts and templates, which would slow every start of the launcher.
func execTool(name string, args ...string) error {
	prefix, err := proc.Prefix()
	if err != nil {
		return err
	}
	program := prefix + "/lib/tutti/" + name
	err = syscall.Exec(program, append([]string{program}, args...), os.Environ())
	return fmt.Errorf("cannot run %s, which make install puts there: %w", program, err)
}

func bench(args []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return execTool("bench", append([]string{"--launcher", self}, args...)...)
}
