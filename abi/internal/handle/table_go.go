package handle

import (
	"sync/atomic"
	"unsafe"
)

// Set makes a predefined handle name an object, or nothing.
func (t *Table[T]) Set(h Handle, object *T) {
	s := t.find(h)
	atomic.StorePointer(&s.object, unsafe.Pointer(object))
	atomic.StoreUint32(&s.handle, uint32(h))
}

// Add returns a new handle of the same kind as null, or null if the table is full.
func (t *Table[T]) Add(null Handle, object *T) Handle {
	t.mu.Lock()
	defer t.mu.Unlock()
	var h Handle
	switch {
	case t.oldest != 0:
		h, t.oldest = t.oldest.nextGeneration(), t.find(t.oldest).next
	case t.used <= indexMask:
		h = userDefined | null&kindMask | t.used
		if t.used%chunkSize == 0 {
			atomic.StorePointer(&t.chunks[t.used/chunkSize], unsafe.Pointer(new([chunkSize]slot)))
		}
		t.used++
	default:
		return null
	}
	t.Set(h, object)
	return h
}

// Remove forgets a handle that Add returned.
func (t *Table[T]) Remove(h Handle) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !h.Predefined() && t.Lookup(h) != nil {
		t.release(h)
	}
}

// release empties a handle's slot, and queues it for reuse.
func (t *Table[T]) release(h Handle) {
	t.Set(h, nil)
	t.find(h).next = 0
	if t.oldest == 0 {
		t.oldest = h
	} else {
		t.find(t.newest).next = h
	}
	t.newest = h
}

// MakeRoomForSpare drops the oldest spare if there is no room for another, and returns it, or else nil.
func (t *Table[T]) MakeRoomForSpare() *T {
	if t.Spares() < maxSpares {
		return nil
	}
	oldest := t.Spare(0)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.release(t.spares.take(0))
	return oldest
}
