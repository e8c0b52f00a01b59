package core

import (
	"github.com/tutti-mpi/tutti/internal/fault"
)

// Pack packs r into the size bytes at buffer, from position on, and returns the next position.
func Pack(r Region, buffer uintptr, size, position int) (int, error) {
	n, err := checkPacking("input", r, buffer, size, position)
	if n > 0 {
		r.Type.Pack(buffer+uintptr(position), r.Addr, 0, n)
	}
	return position + n, err
}

// Unpack is the inverse of Pack.
func Unpack(r Region, buffer uintptr, size, position int) (int, error) {
	n, err := checkPacking("output", r, buffer, size, position)
	if n > 0 {
		r.Type.Unpack(r.Addr, buffer+uintptr(position), 0, n)
	}
	return position + n, err
}

func checkPacking(name string, r Region, buffer uintptr, size, position int) (int, error) {
	if err := checkRegion(name, r); err != nil {
		return 0, err
	}
	n := r.Count * r.Type.Size()
	switch {
	case size < 0:
		return 0, fault.New(fault.Count, "the packed buffer's size is %d", size)
	case position < 0 || position > size:
		return 0, fault.New(fault.Arg, "the position is %d, in a packed buffer of %d bytes", position, size)
	case n > size-position:
		return 0, fault.New(fault.Truncate, "the data takes %d bytes, and the packed buffer has %d after position %d", n, size-position, position)
	case n > 0 && buffer == 0:
		return 0, fault.New(fault.Buffer, "the packed buffer is null")
	}
	return n, nil
}
