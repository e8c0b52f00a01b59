package handle

import (
	"sync/atomic"
	"unsafe"
)

// find returns the slot for a handle that is predefined, or has been handed out.
func (t *Table[T]) find(h Handle) *slot {
	if h.Predefined() {
		return &t.fixed[h.fixedIndex()]
	}
	return &(*[chunkSize]slot)(t.chunks[h&indexMask/chunkSize])[h%chunkSize]
}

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
	case len(t.freed) > 0:
		h, t.freed = t.freed[0], t.freed[1:]
		h = h&^generation | (h+1<<indexBits)&generation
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
		t.Set(h, nil)
		t.freed = append(t.freed, h)
	}
}
