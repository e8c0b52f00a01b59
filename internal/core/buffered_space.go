package core

// bufferSpace allocates room in an attached buffer as the standard's model of buffered sends does, as a circular queue:
// each message goes after the newest, or else at the start. Room is reused once all older messages have left.
type bufferSpace struct {
	allocations []*allocation // oldest first; the first and the last are in use
}

type allocation struct {
	start, end int
	freed      bool
}

// allocate returns room for size bytes in a buffer of the given capacity, or nil.
func (s *bufferSpace) allocate(size, capacity int) *allocation {
	start, limit := 0, capacity
	if len(s.allocations) > 0 {
		oldest, newest := s.allocations[0], s.allocations[len(s.allocations)-1]
		switch {
		case newest.start < oldest.start:
			start, limit = newest.end, oldest.start
		case newest.end+size <= capacity:
			start = newest.end
		default:
			limit = oldest.start
		}
	}
	if size == 0 || start+size > limit {
		return nil
	}
	a := &allocation{start: start, end: start + size}
	s.allocations = append(s.allocations, a)
	return a
}

// free frees an allocation, unless it is nil.
func (s *bufferSpace) free(a *allocation) {
	if a == nil {
		return
	}
	a.freed = true
	for len(s.allocations) > 0 && s.allocations[0].freed {
		s.allocations = s.allocations[1:]
	}
	for len(s.allocations) > 0 && s.allocations[len(s.allocations)-1].freed {
		s.allocations = s.allocations[:len(s.allocations)-1]
	}
}
