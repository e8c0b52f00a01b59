package direct

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// lookupComm returns nil if h names no communicator.
func lookupComm(h handle.Handle) *engine.Comm {
	if c := handle.Comms.Lookup(h); c != nil {
		return &c.Comm.Comm
	}
	return nil
}

// region returns a buffer argument. Its Type is nil unless the datatype is a committed one.
func region(addr uintptr, count int, datatype handle.Handle) buffer.Region {
	return buffer.Region{Addr: addr, Count: count, Type: handle.Committed(datatype)}
}

// isAddress reports whether a buffer argument is neither null nor a constant such as MPI_IN_PLACE.
func isAddress(addr uintptr) bool { return int(addr) > 0 }

// isSmall reports whether a count is not negative, and cannot overflow when multiplied by a predefined type's size.
func isSmall(count int) bool { return uint(count) < 1<<32 }

// statusAt returns element i of an array of statuses, or nil for MPI_STATUS_IGNORE or a null pointer.
func statusAt(array uintptr, i int) *handle.Status {
	if array <= handle.MPI_STATUS_IGNORE {
		return nil
	}
	return raw.Index[handle.Status](array, i)
}

// store writes a result of 4 or 8 bytes. It returns false for a null pointer.
func store(addr uintptr, size, n int) bool {
	if addr != 0 {
		handle.Store(addr, size, n)
	}
	return addr != 0
}

// storeBool writes a C int of 0 or 1. It returns false for a null pointer.
func storeBool(addr uintptr, b bool) bool {
	if b {
		return store(addr, 4, 1)
	}
	return store(addr, 4, 0)
}

// noFlag takes the place of the flag argument where a wait shares its code with a test.
const noFlag = ^uintptr(0)

// setFlag stores the result of a test, and does nothing for a wait.
func setFlag(flag uintptr, value int32) {
	if flag != noFlag {
		*raw.At[int32](flag) = value
	}
}
