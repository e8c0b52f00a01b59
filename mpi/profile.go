package mpi

import (
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rt/counters"
)

// Pcontrol switches the profiling of c's rank off, or on again. Without mpirun --profile it does nothing.
func Pcontrol(c *Comm, on bool) {
	if !c.null() {
		c.core.Process().Pcontrol(on)
	}
}

// Region starts a part of the program that a profile is to show by name, and returns a function that ends it:
//
//	defer mpi.Region(world, "assemble")()
func Region(c *Comm, name string) (end func()) {
	if !c.profiled() {
		return func() {}
	}
	p := c.core.Process()
	p.EnterRegion(name)
	return func() { p.LeaveRegion(name) }
}

func (c *Comm) profiled() bool { return !c.null() && c.core.Process().Profiled() }

// entered is a call that a profile is timing.
type entered struct {
	process *core.Process
	call    counters.Call
}

func (c *Comm) enter(call string, caller uintptr) entered {
	p := c.core.Process()
	return entered{p, p.Engine.Profile.BeginCall(call, caller)}
}

func (e entered) leave() { e.process.Engine.Profile.EndCall(e.call) }

// profiledAmong returns a communicator of the requests, if their rank is profiled.
func profiledAmong(requests []*Request) *Comm {
	for _, r := range requests {
		if !r.null() && r.comm.profiled() {
			return r.comm
		} else if !r.null() {
			break
		}
	}
	return nil
}
