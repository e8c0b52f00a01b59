package bind

import (
	"sync/atomic"

	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/cuda"
	"github.com/tutti-mpi/tutti/internal/rt/device"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// driverTakenUp is set once every route locates its buffers.
var driverTakenUp atomic.Bool

// locateBuffers finds out which of a call's buffers are on a GPU. The front has found a driver. Before a session has started there is nothing to do.
func (c *call) locateBuffers() {
	if !driverTakenUp.Load() && sessions.Load() > 0 {
		takeUpDriver()
	}
	if device.Attached() {
		c.shared().Locate()
	}
}

// located does the same for an address that is no call's buffer.
func located(addr uintptr) uintptr {
	if device.Attached() && int(addr) > 0 {
		return device.Locate(addr, addr)
	}
	return addr
}

func takeUpDriver() {
	if !cuda.Attach() { // the program has unloaded it again
		program.Front.HasGPUDriver.Store(0)
		return
	}
	switchDirectCalls()
	program.Front.Loads.Store(raw.Addr(&program.Front.LoadsSeen))
	driverTakenUp.Store(true)
}
