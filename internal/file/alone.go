package file

import (
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// sieveBelow is the distance between runs under which reading the gaps too costs less than a system call for each.
const sieveBelow = 8 << 10

// moveAlone moves the job's stretch, and returns how much of its start has moved.
func (j *job) moveAlone() (moved int, err error) {
	t := j.memory.Type
	if j.n == 0 {
		return 0, nil
	}
	if j.Write {
		j.f.reserve(j.lo, j.hi, j.n)
	}
	// Ranks that queue to write can meanwhile bring their next piece into the cache, which shortens their turn.
	queued := j.Write && j.Collective && j.f.serial && j.f.comm.Size() > 1
	if t.Dense(j.memory.Count) && !queued {
		return j.moveStretch(j.stretch, j.memory.Addr+uintptr(t.TrueLB()))
	}
	s := newScratch()
	defer s.free()
	piece := max(j.hints.window, leastWindow)
	packed := s.room(min(j.n, piece))
	for whole := true; moved < j.n && whole && err == nil; {
		part := j.view.stretch(j.position+moved, min(j.n-moved, piece))
		if j.Write {
			t.Pack(packed, j.memory.Addr, moved, part.n)
		}
		var n int
		n, err = j.moveStretch(part, packed)
		if !j.Write {
			t.Unpack(j.memory.Addr, packed, moved, n)
		}
		moved, whole = moved+n, n == part.n
	}
	return moved, err
}

// moveStretch moves s to or from its bytes at addr.
func (j *job) moveStretch(s stretch, addr uintptr) (moved int, err error) {
	if grain := j.view.grain(s); !j.Write && s.rising && grain < s.n && (s.hi-s.lo)/(s.n/grain) < sieveBelow {
		return j.sieve(s, addr)
	}
	// Runs that touch go in one call.
	start, length := 0, 0
	flush := func() bool {
		var n int
		n, err = j.f.move(j.Write, raw.Bytes(addr+uintptr(moved), length), start)
		moved += n
		return n == length
	}
	for stride := range j.view.strides(s, 0) {
		for i := range stride.Count {
			if at := stride.Off + i*stride.Step; at != start+length {
				if !flush() {
					return moved, err
				}
				start, length = at, 0
			}
			length += stride.Len
		}
	}
	flush()
	return moved, err
}

// sieve reads s a window at a time, gaps and all.
func (j *job) sieve(s stretch, addr uintptr) (moved int, err error) {
	memory := newScratch()
	defer memory.free()
	for part := range j.view.byWindow(s, max(j.hints.window, leastWindow)) {
		window := memory.room(part.hi - part.lo)
		n, err := j.f.move(false, raw.Bytes(window, part.hi-part.lo), part.lo)
		part.n = j.view.below(part.lo+n, part.position, part.n)
		for stride := range j.view.strides(part, part.lo) {
			stride.Gather(addr+uintptr(moved), window)
			moved += stride.Size()
		}
		if n < part.hi-part.lo {
			return moved, err
		}
	}
	return moved, nil
}
