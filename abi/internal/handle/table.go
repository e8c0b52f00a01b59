package handle

import (
	"sync"
	"sync/atomic"
	"unsafe"
)

// Handle names an object. As in MPICH, 0 is never one, and the upper bits say
// where it is kept and of what kind it is:
//
//	31 30 | 29 .. 26 | 25 .. 22   | 21 .. 0
//	where | kind     | generation | index
//
// Where is 0 for the null handles, 1 or 2 for predefined objects, and 3 for the
// program's own. The generation catches most uses of a handle after its free.
type Handle uint32

const (
	userDefined = 3 << 30
	kindMask    = 0xf << 26
	indexBits   = 22
	indexMask   = 1<<indexBits - 1
	generation  = 0xf << indexBits
	chunkSize   = 1 << 11
)

// Word returns h as C's int.
func (h Handle) Word() int { return int(int32(h)) }

// Predefined reports whether h, if it names anything, is one of mpi.h's constants.
func (h Handle) Predefined() bool { return h < userDefined }

// The atomic types of package sync/atomic would make Lookup too long to inline.
type slot struct {
	object unsafe.Pointer // a *T
	handle uint32
	next   Handle // in the queue of freed handles
}

// Table maps the handles of one kind to objects. Lookup takes no lock.
type Table[T any] struct {
	fixed  [256]slot
	chunks [(indexMask + 1) / chunkSize]unsafe.Pointer // each a *[chunkSize]slot, or nil

	mu             sync.Mutex
	used           Handle // indices handed out so far
	oldest, newest Handle // of the freed handles, which are queued for reuse; oldest is 0 if there are none

	spares spares
}

// nextGeneration returns the handle that follows h in its slot.
func (h Handle) nextGeneration() Handle { return h&^generation | (h+1<<indexBits)&generation }

// find returns the slot for a handle that is predefined, or has been handed out.
func (t *Table[T]) find(h Handle) *slot {
	if h.Predefined() {
		return &t.fixed[h.fixedIndex()]
	}
	return &(*[chunkSize]slot)(t.chunks[h&indexMask/chunkSize])[h%chunkSize]
}

// fixedIndex returns the place of a predefined handle in Table.fixed.
func (h Handle) fixedIndex() uint8 { return uint8(h ^ h>>24) }

// Lookup returns the object that h names, or nil.
func (t *Table[T]) Lookup(h Handle) *T {
	s := &t.fixed[h.fixedIndex()]
	if atomic.LoadUint32(&s.handle) != uint32(h) {
		chunk := atomic.LoadPointer(&t.chunks[h&indexMask/chunkSize])
		if chunk == nil {
			return nil
		}
		s = &(*[chunkSize]slot)(chunk)[h%chunkSize]
		if atomic.LoadUint32(&s.handle) != uint32(h) {
			return nil
		}
	}
	return (*T)(atomic.LoadPointer(&s.object))
}
