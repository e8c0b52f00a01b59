package bind

import "github.com/tutti-mpi/tutti/abi/internal/handle"

// dispatchProfiled is dispatch, and enters the call in the ledger if the rank has one.
func (c *call) dispatchProfiled() {
	p := process()
	switch {
	case p == nil:
		c.dispatch()
		if c.err == nil && (c.Function == handle.MPI_Init || c.Function == handle.MPI_Init_thread || c.Function == handle.MPI_Session_init) {
			process().Opened(c.BaseName(), c.Caller)
		}
	case !p.Counted() || c.ofTools() || c.Function == handle.MPI_Pcontrol || c.Function == handle.MPI_X_Region_begin || c.Function == handle.MPI_X_Region_end:
		c.dispatch()
	default:
		entered := p.Engine.BeginCall(c.BaseName(), c.Caller)
		c.dispatch()
		p.Engine.EndCall(entered)
	}
}

// Pcontrol leaves the levels that the standard gives no meaning to other tools.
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
