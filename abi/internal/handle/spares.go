package handle

import "sync/atomic"

// Programs make and free the same datatypes, operations and groups in each time step. A direct call can neither allocate
// an object nor drop the pointer to one. So it leaves a freed object in its slot as a spare, which no handle names, and
// gives that to a later call that would make its equal. The engine's lock guards the spares.

const maxSpares = 16

// spares lists the last handles of a table's spares, oldest first.
type spares struct {
	handles [maxSpares]Handle
	count   int
}

// take removes the spare at an index from the list.
func (s *spares) take(i int) Handle {
	h := s.handles[i]
	copy(s.handles[i:], s.handles[i+1:s.count])
	s.count--
	return h
}

// KeepSpare frees a handle that Add returned, and keeps its object. If there is no room it does nothing, and reports false.
func (t *Table[T]) KeepSpare(h Handle) bool {
	s := &t.spares
	// No lookup that comes to this slot has another index.
	if s.count == maxSpares || !atomic.CompareAndSwapUint32(&t.find(h).handle, uint32(h), uint32(h^1)) {
		return false
	}
	s.handles[s.count] = h
	s.count++
	return true
}

// Spares returns how many spares there are.
func (t *Table[T]) Spares() int { return t.spares.count }

// Spare returns the spare at an index.
func (t *Table[T]) Spare(i int) *T {
	return (*T)(atomic.LoadPointer(&t.find(t.spares.handles[i]).object))
}

// Reuse returns a new handle for the spare at an index, which is then no longer a spare.
func (t *Table[T]) Reuse(i int) Handle {
	h := t.spares.take(i).nextGeneration()
	atomic.StoreUint32(&t.find(h).handle, uint32(h))
	return h
}
