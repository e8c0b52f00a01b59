package handle

import (
	"sync"
	"sync/atomic"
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

type slot[T any] struct {
	object atomic.Pointer[T]
	handle atomic.Uint32
}

// Table maps the handles of one kind to objects. Lookup takes no lock.
type Table[T any] struct {
	fixed  [256]slot[T]
	chunks [(indexMask + 1) / chunkSize]atomic.Pointer[[chunkSize]slot[T]]

	mu    sync.Mutex
	used  Handle   // indices handed out so far
	freed []Handle // for reuse, oldest first
}

// find returns the slot for h, or nil.
func (t *Table[T]) find(h Handle) *slot[T] {
	if h.Predefined() {
		return &t.fixed[uint8(h&0x7f|h>>31<<7)]
	}
	if chunk := t.chunks[h&indexMask/chunkSize].Load(); chunk != nil {
		return &chunk[h%chunkSize]
	}
	return nil
}

// Lookup returns the object that h names, or nil.
func (t *Table[T]) Lookup(h Handle) *T {
	if s := t.find(h); s != nil && s.handle.Load() == uint32(h) {
		return s.object.Load()
	}
	return nil
}
