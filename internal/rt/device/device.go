// Package device moves and reduces data in GPU memory, through the few C functions of a Driver. Package cuda supplies those.
// Start at Locate, which marks a buffer's address as a device's, and at Copy.
//
// Its state belongs to the process, as the driver's does, and any thread may call. For each GPU context that the program passes memory of,
// it has one stream, some pinned host memory, and some scratch memory on the device. A call waits for the GPU unless it says otherwise. That
// wait is for its own stream, so a caller may hold the engine's lock. But the driver may first wait for the program's kernels
// when it loads one of Tutti's, or ends a mapping: docs/gpu.md states that limit.
package device

import (
	"sync/atomic"

	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/ccall"
	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/futex"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Driver is all that Tutti needs of a GPU's driver: the addresses of C functions, which cuda/driver.h declares and explains.
type Driver struct {
	ContextOf, ContextID, OpenContext uintptr
	Copy, CopyRows, Launch, Wait      uintptr
	Pin, Allocate                     uintptr
	Describe, Export, Map, Unmap      uintptr
	PrepareRDMA                       uintptr

	// Explain words a Result. Only ordinary Go calls it.
	Explain func(Result) error
}

// Result is 0, or says which call of the driver has failed, and how.
type Result uint32

const (
	tooManyContexts = ^Result(0)
	// needsKernel is from Copy and CopyRows, for data in several allocations. It does not leave this package.
	needsKernel = ^Result(1)
)

var (
	driver     Driver
	attached   atomic.Bool
	lastResult atomic.Uint32 // that was not 0

	// mutex protects the contexts, but for the handle and the ID, which Locate reads without it.
	mutex    futex.Mutex
	contexts [buffer.MaxContexts]context
)

// Attached reports whether the process has a driver.
func Attached() bool { return attached.Load() }

// context is what Tutti holds in one of the program's GPU contexts. It starts with struct context of cuda/driver.h.
type context struct {
	handle atomic.Uintptr
	id     atomic.Uint64 // tells it from an earlier one with the same handle, which the program has destroyed
	gpu    [2]uint64     // names the device, in every process
	memory int           // bytes on the device; 0 until the context is open
	own    [1 + Kernels]uintptr

	resources
}

// resources is what a context has allocated, each when it is first needed.
type resources struct {
	pinned    uintptr // see pinnedSize
	inKernels uintptr // the address at which kernels find that memory. It differs on WSL 2.
	staging   pool
	scratch   pool
	noScratch bool  // the driver has refused it, and is not asked again
	exported  Offer // the scratch memory, if its ID is not 0
	moves     int   // how many entries of the table of moves are in use, until the next wait

	allocation allocation // results of the driver's
	address    uintptr
	ipcHandle  Handle
	imported   imported
	number     int32
}

// Locate returns addr as a device address if the byte at first is in device or managed memory, and otherwise unchanged. It is one call of the driver for host memory.
func Locate(addr, first uintptr) uintptr {
	handle := ccall.CallLibrary(driver.ContextOf, first, 0, 0, 0, 0, 0, 0, 0, 0)
	if handle == 0 {
		return addr
	}
	id := uint64(ccall.CallLibrary(driver.ContextID, handle, 0, 0, 0, 0, 0, 0, 0, 0))
	for i := 0; i < len(contexts) && contexts[i].handle.Load() != 0; i++ {
		if c := &contexts[i]; c.handle.Load() == handle && c.id.Load() == id {
			return buffer.DeviceAddress(i, addr)
		}
	}
	return buffer.DeviceAddress(addContext(handle, id), addr)
}

// addContext returns a context's number. Every call on the last number fails, so that stands for all that have found no room.
func addContext(handle uintptr, id uint64) (i int) {
	mutex.Lock()
	for i < len(contexts)-1 && contexts[i].handle.Load() != 0 && contexts[i].handle.Load() != handle {
		i++
	}
	if c := &contexts[i]; i < len(contexts)-1 && (c.handle.Load() == 0 || c.id.Load() != id) {
		c.forget()
		c.id.Store(id)
		c.handle.Store(handle)
	}
	mutex.Unlock()
	return i
}

// contextOf returns the context of a device address.
func contextOf(addr uintptr) *context { return &contexts[buffer.ContextOf(addr)] }

// addressOf returns the device address for a bare one in the context.
func (c *context) addressOf(bare uintptr) uintptr {
	return buffer.DeviceAddress(int((raw.Addr(c)-raw.Addr(&contexts))/(raw.Addr(&contexts[1])-raw.Addr(&contexts))), bare)
}

// call calls one of the driver's functions that take a context first.
func (c *context) call(function, a, b, d, e, f, g, h uintptr) Result {
	result := tooManyContexts
	if c.handle.Load() != 0 {
		result = Result(ccall.CallLibrary(function, raw.Addr(c), a, b, d, e, f, g, h, 0))
	}
	if result != 0 && result != needsKernel {
		lastResult.Store(uint32(result))
	}
	return result
}

// try is call, in an open context, for what Tutti can do without. So LastErr does not report its failure.
func (c *context) try(function, a, b uintptr) Result {
	return Result(ccall.CallLibrary(function, raw.Addr(c), a, b, 0, 0, 0, 0, 0, 0))
}

// Recorded returns a failure, which LastErr now reports.
func (r Result) Recorded() Result {
	lastResult.Store(uint32(r))
	return r
}

// launch starts x by y blocks of a kernel. The driver may compile that first, which must not set off the program's floating-point traps.
func (c *context) launch(kernel int, x, y, a, b, d, e uintptr) Result {
	mode := cpu.MaskTraps()
	result := c.call(driver.Launch, uintptr(kernel), x, y, a, b, d, e)
	cpu.RestoreTraps(mode)
	return result
}

// wait waits for all that has been started in the context.
func (c *context) wait() Result {
	c.moves = 0
	return c.call(driver.Wait, 0, 0, 0, 0, 0, 0, 0)
}

// waitAfter is wait, after a step that may have started some work and then failed.
func (c *context) waitAfter(step Result) Result {
	if c.memory == 0 {
		return step
	}
	if waited := c.wait(); step == 0 {
		return waited
	}
	return step.Recorded()
}
