package datatype

import "github.com/tutti-mpi/tutti/internal/rt/raw"

// Stride is Count runs of Len bytes. The first is at Off, and each is Step after the previous one.
type Stride struct{ Off, Len, Step, Count int }

// Size returns the bytes in all the runs.
func (s Stride) Size() int { return s.Len * s.Count }

// Gather copies the runs at base to dst, one after another.
func (s Stride) Gather(dst, base uintptr) { s.move(packing, base, dst) }

// Scatter is the inverse of Gather.
func (s Stride) Scatter(base, src uintptr) { s.move(unpacking, base, src) }

func (s Stride) move(d direction, base, buf uintptr) {
	dst, src := d.order(base+uintptr(s.Off), buf)
	if s.Count == 1 {
		raw.Copy(dst, src, s.Len)
		return
	}
	dstStep, srcStep := d.order(uintptr(s.Step), uintptr(s.Len))
	copyLoop(dst, src, dstStep, srcStep, uintptr(s.Len), s.Count)
}
