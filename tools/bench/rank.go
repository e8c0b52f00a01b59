package main

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/launch"
	"github.com/tutti-mpi/tutti/internal/machine/memory"
	"github.com/tutti-mpi/tutti/tools/bench/measure"
)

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
	check := func(err error) {
		if err != nil {
			p.Abort(launch.Report(fmt.Errorf("%s: %w", p.Name(), err)))
		}
	}
	session := p.NewWorld()
	check(measure.Run(session.World, c, available, func(e measure.Event) {
		if p.Rank() == 0 {
			line, err := json.Marshal(e)
			check(err)
			fmt.Printf("%s%s\n", eventMark, line)
		}
	}))
	check(session.Finalize(0))
	return 0
}
