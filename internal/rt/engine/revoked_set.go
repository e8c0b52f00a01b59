package engine

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/arena"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// revokedSet has the revoked contexts that have no membership, since the rank has freed the communicator or has yet to make it.
// None can be forgotten: nothing tells when its last message has come. A rank makes its contexts by counting, so the set is
// a hash table of short bitmaps.
type revokedSet struct {
	blocks     uintptr // an array of revokedBlock
	size, used int     // size is 0 or a power of two, and at least twice used
}

// revokedBlock covers the 64 contexts from key on. It is free if no bit of revoked is set.
type revokedBlock struct {
	key                uint64
	revoked, forwarded uint64 // see membership
}

const revokedBlockSize = int(unsafe.Sizeof(revokedBlock{}))

// splitContext returns the key and the bit for any of a communicator's contexts. Its own is even.
func splitContext(context uint64) (key, bit uint64) {
	return context &^ derivedContexts &^ 127, 1 << (context / 2 % 64)
}

// place returns the block with a key, or else a free one for it.
func (s *revokedSet) place(key uint64) *revokedBlock {
	for i := int((key ^ key>>32) * raw.HashFactor >> 32); ; i++ {
		if b := raw.Index[revokedBlock](s.blocks, i&(s.size-1)); b.revoked == 0 || b.key == key {
			return b
		}
	}
}

func (s *revokedSet) lookUp(context uint64) (revoked, forwarded bool) {
	if s.size == 0 {
		return false, false
	}
	key, bit := splitContext(context)
	b := s.place(key)
	return b.revoked&bit != 0, b.forwarded&bit != 0
}

func (s *revokedSet) add(memory *arena.Arena, context uint64, forwarded bool) {
	if 2*s.used >= s.size {
		s.grow(memory)
	}
	key, bit := splitContext(context)
	b := s.place(key)
	if b.revoked == 0 {
		s.used++
	}
	b.key, b.revoked = key, b.revoked|bit
	if forwarded {
		b.forwarded |= bit
	}
}

func (s *revokedSet) grow(memory *arena.Arena) {
	old, oldSize := s.blocks, s.size
	s.size = max(2*oldSize, 8)
	s.blocks = memory.Alloc(s.size * revokedBlockSize)
	for i := range s.size {
		*raw.Index[revokedBlock](s.blocks, i) = revokedBlock{}
	}
	for i := range oldSize {
		if b := raw.Index[revokedBlock](old, i); b.revoked != 0 {
			*s.place(b.key) = *b
		}
	}
	if oldSize > 0 {
		memory.Free(old, oldSize*revokedBlockSize)
	}
}
