package buffer

import (
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/gocall"
)

// Pack packs r into the size bytes at packed, from position on, and returns the next position.
func (r Region) Pack(packed uintptr, size, position int) (int, error) {
	n, err := r.CheckPacking("input", r.Type.Size(), packed, size, position)
	r.Type.Pack(packed+uintptr(position), r.Addr, 0, n)
	return position + n, err
}

// Unpack is the inverse of Pack.
func (r Region) Unpack(packed uintptr, size, position int) (int, error) {
	n, err := r.CheckPacking("output", r.Type.Size(), packed, size, position)
	r.Type.Unpack(r.Addr, packed+uintptr(position), 0, n)
	return position + n, err
}

// CheckPacking checks the arguments of a pack or an unpack in which an element takes each bytes.
// It returns the size of the packed data, or 0 after an error.
func (r Region) CheckPacking(name string, each int, packed uintptr, size, position int) (int, error) {
	n := r.Count * each
	switch {
	case !r.Valid():
		return 0, r.Check(name)
	case size < 0:
		return 0, gocall.Errorf(fault.Count, "the packed buffer's size is %d", size)
	case position < 0 || position > size:
		return 0, gocall.Errorf(fault.Arg, "the position is %d, in a packed buffer of %d bytes", position, size)
	case n > size-position:
		return 0, gocall.Errorf(fault.Truncate, "the data takes %d bytes, and the packed buffer has %d after position %d", n, size-position, position)
	case n > 0 && packed == 0:
		return 0, gocall.Errorf(fault.Buffer, "the packed buffer is null")
	}
	return n, nil
}
