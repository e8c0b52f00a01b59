package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/prometheus/procfs"

	"github.com/tutti-mpi/tutti/internal/bench"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/launch"
)

func rank(config string) int {
	var c bench.Config
	if err := json.Unmarshal([]byte(config), &c); err != nil {
		return launch.Report(err)
	}
	memory, err := availableMemory()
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
	check(bench.Run(session.World, c, memory, func(e bench.Event) {
		if p.Rank() == 0 {
			line, err := json.Marshal(e)
			check(err)
			fmt.Printf("%s%s\n", eventMark, line)
		}
	}))
	check(session.Finalize(0))
	return 0
}

// availableMemory heeds a cgroup's limit, as Slurm and containers set.
func availableMemory() (int64, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, err
	}
	info, err := proc.Meminfo()
	if err != nil {
		return 0, err
	}
	available := *cmp.Or(info.MemAvailableBytes, info.MemFreeBytes)
	if limit, err := memlimit.FromCgroup(); err == nil { // having no limit is an error too
		available = min(available, limit)
	}
	return int64(available), nil
}
