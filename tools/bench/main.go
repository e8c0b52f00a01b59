// Command bench implements tutti bench. It is installed as lib/tutti/bench, a separate program, so that it
// does not slow the start of the launcher. It runs in two roles, since rank 0 may be on another host:
//
//	driver: flags, progress, table, files <-- events on standard output --  rank 0
//	   `--> tutti run [mpirun's flags] bench --as-rank CONFIG  ------------>  the ranks
package main

import (
	"errors"
	"os"
	"runtime"

	"github.com/tutti-mpi/tutti/internal/launch"
)

const (
	rankFlag  = "--as-rank"
	eventMark = "tutti-bench-event " // sets events apart from the launcher's own output, and its tags
)

// A rank stays on the thread that the launcher placed, as a C program does.
func init() { runtime.LockOSThread() }

func main() {
	switch args := os.Args[1:]; {
	case len(args) == 2 && args[0] == rankFlag:
		os.Exit(rank(args[1]))
	case len(args) > 1 && args[0] == "--launcher":
		os.Exit(drive(args[1], args[2:]))
	}
	os.Exit(launch.Report(errors.New("this program is a part of tutti bench: run that")))
}
