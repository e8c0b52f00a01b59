package engine

import "github.com/tutti-mpi/tutti/internal/rt/raw"

// spool is a queue of bytes in the arena. It holds no memory while it is empty.
type spool struct {
	addr            uintptr
	start, end, cap int
}

func (s *spool) len() int       { return s.end - s.start }
func (s *spool) front() uintptr { return s.addr + uintptr(s.start) }

// extend adds n bytes with any contents, and returns where they are.
func (s *spool) extend(a *arena, n int) uintptr {
	if s.end+n > s.cap {
		old := *s
		s.cap = 1 << sizeClass(max(2*old.len()+n, 4<<10))
		s.addr, s.start, s.end = a.alloc(s.cap), 0, old.len()
		if old.cap > 0 {
			raw.Copy(s.addr, old.front(), old.len())
			a.free(old.addr, old.cap)
		}
	}
	s.end += n
	return s.addr + uintptr(s.end-n)
}

// drop removes the first n bytes.
func (s *spool) drop(a *arena, n int) {
	s.start += n
	if s.start == s.end && s.cap > 0 {
		a.free(s.addr, s.cap)
		*s = spool{}
	}
}
