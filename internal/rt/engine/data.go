package engine

import (
	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Data is the memory that a message is sent from or received into. Its owner
// keeps that memory, and the datatype, alive and in place.
type Data struct {
	addr   uintptr
	layout raw.Ref[datatype.Type] // nil when the bytes are one run at addr
	skip   int                    // bytes of the layout's packed stream that come before these
	size   int
}

// DataOf describes count elements of t at addr.
func DataOf(addr uintptr, count int, t *datatype.Type) Data {
	if t.Dense(count) {
		return Data{addr: addr + uintptr(t.TrueLB()), size: count * t.Size()}
	}
	return Data{addr: addr, layout: raw.RefTo(t), size: count * t.Size()}
}

// Bytes describes the n bytes at addr.
func Bytes(addr uintptr, n int) Data { return Data{addr: addr, size: n} }

// Size returns the length of the message that d makes.
func (d Data) Size() int { return d.size }

// Part returns n of d's bytes, from offset on.
func (d Data) Part(offset, n int) Data {
	if d.layout == 0 {
		return Data{addr: d.addr + uintptr(offset), size: n}
	}
	return Data{addr: d.addr, layout: d.layout, skip: d.skip + offset, size: n}
}

// Read packs n of d's bytes, from offset on, at dst. It needs no lock.
func (d *Data) Read(dst uintptr, offset, n int) {
	if d.layout == 0 {
		cpu.Copy(dst, d.addr+uintptr(offset), n)
	} else if n > 0 {
		d.layout.Ptr().Pack(dst, d.addr, d.skip+offset, n)
	}
}

// write unpacks n bytes at src into d, from offset on.
func (d *Data) write(src uintptr, offset, n int) {
	if d.layout == 0 {
		cpu.Copy(d.addr+uintptr(offset), src, n)
	} else if n > 0 {
		d.layout.Ptr().Unpack(d.addr, src, d.skip+offset, n)
	}
}

// ragged reports whether a message of n bytes ends within an element that has gaps.
func (d *Data) ragged(n int) bool { return d.layout != 0 && n < d.size && n%d.layout.Ptr().Size() != 0 }

// hold counts a user of d's datatype, or with -1 ends that use.
func (d *Data) hold(users int32) {
	if d.layout != 0 {
		d.layout.Ptr().Uses.Add(users)
	}
}

// bounceSize is that of the buffer through which data goes from one layout with gaps to another.
const bounceSize = eagerLimit

// copyData copies as much of src as dst holds.
func (e *Engine) copyData(dst, src *Data) {
	if src.layout == 0 || dst.layout == 0 {
		copyThrough(0, dst, src)
		return
	}
	bounce := e.memory.alloc(bounceSize)
	copyThrough(bounce, dst, src)
	e.memory.free(bounce, bounceSize)
}

// copyThrough is copyData with a given bounce buffer. It needs no lock.
func copyThrough(bounce uintptr, dst, src *Data) {
	size := min(dst.size, src.size)
	switch {
	case src.layout == 0:
		dst.write(src.addr, 0, size)
	case dst.layout == 0:
		src.Read(dst.addr, 0, size)
	default:
		for at := 0; at < size; at += bounceSize {
			n := min(size-at, bounceSize)
			src.Read(bounce, at, n)
			dst.write(bounce, at, n)
		}
	}
}
