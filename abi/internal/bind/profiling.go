package bind

import "github.com/tutti-mpi/tutti/abi/internal/handle"

// dispatchProfiled makes the call, and records it in the rank's counters if those are on.
func (c *call) dispatchProfiled() {
	p := process()
	switch {
	case p == nil:
		c.dispatch()
		if c.err == nil && (c.Function == handle.MPI_Init || c.Function == handle.MPI_Init_thread || c.Function == handle.MPI_Session_init) {
			process().Opened(c.BaseName(), c.Caller)
		}
	case !p.Counted() || c.isToolCall() || c.Function == handle.MPI_Pcontrol || c.Function == handle.MPI_X_Region_begin || c.Function == handle.MPI_X_Region_end:
		c.dispatch()
	default:
		entered := p.Engine.Profile.BeginCall(c.BaseName(), c.Caller)
		c.dispatch()
		p.Engine.Profile.EndCall(entered)
	}
}

// Pcontrol turns profiling off for level 0 and on for level 1. Other levels are left to other tools.
func (c *call) Pcontrol(level int) error {
	if p := process(); p != nil && (level == 0 || level == 1) {
		p.Pcontrol(level == 1)
	}
	return nil
}

func (c *call) XRegionBegin(name string) error {
	process().EnterRegion(name)
	return nil
}

func (c *call) XRegionEnd(name string) error {
	process().LeaveRegion(name)
	return nil
}
