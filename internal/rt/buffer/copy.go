package buffer

import "github.com/tutti-mpi/tutti/internal/rt/arena"

// BounceSize is the size of the memory through which CopyThrough copies between two layouts with gaps.
const BounceSize = 8 << 10

// Copy copies as much of src as dst holds.
//
//tutti:inline
func Copy(dst, src Buffer, memory *arena.Arena) {
	if dst.layout == 0 || src.layout == 0 {
		CopyThrough(dst, src, 0)
		return
	}
	bounce := memory.Alloc(BounceSize)
	CopyThrough(dst, src, bounce)
	memory.Free(bounce, BounceSize)
}

// CopyThrough is Copy for a caller that may not use an arena, and has BounceSize bytes at bounce.
//
//tutti:inline
func CopyThrough(dst, src Buffer, bounce uintptr) {
	size := min(dst.size, src.size)
	switch {
	case src.layout == 0:
		dst.Write(src.addr, 0, size)
	case dst.layout == 0:
		src.Read(dst.addr, 0, size)
	default:
		for at := 0; at < size; at += BounceSize {
			n := min(size-at, BounceSize)
			src.Read(bounce, at, n)
			dst.Write(bounce, at, n)
		}
	}
}
