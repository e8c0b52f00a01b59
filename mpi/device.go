package mpi

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/fault"
	rt "github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/device"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// DeviceSlice is a slice in GPU memory, from [OnDevice]. Every call of this package takes it in place of a []T.
//
// The program may take its length and slice it. Any use of an element crashes, even in managed memory, and the
// address of one means nothing to CUDA. The memory stays the program's, to free once no call uses it any more.
type DeviceSlice[T any] []T

// OnDevice returns the n elements at an address of CUDA's device or managed memory, for use with any of the rank's communicators.
// The program must be built with cgo and the tag cuda.
func OnDevice[T any](c *Comm, addr uintptr, n int) (DeviceSlice[T], error) {
	if err := c.checkElement(elementOf[T]()); err != nil {
		return nil, named("OnDevice", err)
	}
	size := int(unsafe.Sizeof(*new(T)))
	if n < 0 || n > math.MaxInt/max(size, 1) {
		return nil, named("OnDevice", fault.New(fault.Count, "the length is %d, of elements of %d bytes", n, size))
	}
	if err := attachDriver(); err != nil {
		return nil, named("OnDevice", err)
	}
	if n*size == 0 { // such an allocation has no address
		return make([]T, n), nil
	}
	located, err := locate(addr, n*size)
	if err != nil {
		return nil, named("OnDevice", err)
	}
	// The slice holds the device address, so no call need ask the driver again. That is outside
	// the address space, and the collector, checkptr and the race detector pass over it, as over C's memory.
	return unsafe.Slice(raw.At[T](located), n), nil
}

// locate returns the device address for some bytes.
func locate(addr uintptr, bytes int) (uintptr, error) {
	located := device.Locate(addr, addr)
	if addr != rt.Bare(addr) || !rt.OnDevice(located) || device.Locate(addr, addr+uintptr(bytes-1)) != located {
		return 0, fault.New(fault.Buffer, "the %d bytes at %#x are not in a GPU's device or managed memory", bytes, addr)
	}
	return located, nil
}

// String describes the slice without reading it.
func (s DeviceSlice[T]) String() string {
	return fmt.Sprintf("[%d elements on a GPU at %#x]", len(s), rt.Bare(uintptr(unsafe.Pointer(unsafe.SliceData(s)))))
}

func (b buffer) onDevice() bool { return withCUDA && rt.OnDevice(uintptr(b.data)) }
