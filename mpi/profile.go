package mpi

import (
	"slices"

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

// profiledCall is a call that the profiler is timing.
type profiledCall struct {
	process *core.Process
	call    counters.Call
}

func (c *Comm) enter(call string, caller uintptr) profiledCall {
	p := c.core.Process()
	return profiledCall{p, p.Engine.Profile.BeginCall(call, caller)}
}

func (e profiledCall) leave() { e.process.Engine.Profile.EndCall(e.call) }

// profiledAmong returns the communicator of the first request that is not nil, if its rank is profiled.
func profiledAmong(requests []*Request) *Comm {
	if i := slices.IndexFunc(requests, func(r *Request) bool { return !r.null() }); i >= 0 && requests[i].comm.profiled() {
		return requests[i].comm
	}
	return nil
}
