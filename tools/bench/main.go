// Command bench implements tutti bench. It is installed as lib/tutti/bench, a separate program, so that it
// does not slow the start of the launcher. It runs in two roles, since rank 0 may be on another host:
//
//	driver: flags, progress, table, files <-- events on standard output --  rank 0
//	   `--> tutti run [mpirun's flags] bench --as-rank CONFIG  ------------>  the ranks
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/tutti-mpi/tutti/internal/check"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/launch"
	"github.com/tutti-mpi/tutti/internal/machine/memory"
	"github.com/tutti-mpi/tutti/tools/bench/measure"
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

func rank(config string) int {
	var c measure.Config
	if err := json.Unmarshal([]byte(config), &c); err != nil {
		return launch.Report(err)
	}
	available, err := memory.Available()
	if err != nil {
		return launch.Report(err)
	}
	p, err := core.Open(core.Options{Getenv: os.Getenv})
	if err != nil {
		return launch.Report(err)
	}
	check.Attach(p, check.Binding{Name: func(string) string { return "" }})
	must := func(err error) {
		if err != nil {
			p.Abort(launch.Report(fmt.Errorf("%s: %w", p.Name(), err)))
		}
	}
	session := p.NewWorld()
	must(measure.Run(session.World, c, available, func(e measure.Event) {
		if p.Rank() == 0 {
			line, err := json.Marshal(e)
			must(err)
			fmt.Printf("%s%s\n", eventMark, line)
		}
	}))
	must(session.Finalize(0))
	return 0
}
