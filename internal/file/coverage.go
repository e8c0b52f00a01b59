package file

import (
	"math/bits"
	"slices"

	"github.com/tutti-mpi/tutti/internal/rt/datatype"
)

// coverage is a bitmap of the bytes of a chunk that some rank has written. It has at least one more
// bit than the chunk has bytes.
type coverage []uint64

const allBits = ^uint64(0)

func (c *coverage) reset(bytes int) {
	*c = slices.Grow((*c)[:0], bytes/64+1)[:bytes/64+1]
	clear(*c)
}

func (c coverage) add(s datatype.Stride) {
	for from := uint(s.Off); s.Count > 0; from, s.Count = from+uint(s.Step), s.Count-1 {
		to := from + uint(s.Len) - 1
		head, tail := allBits<<(from%64), allBits>>(63-to%64)
		for i := from / 64; i < to/64; i, head = i+1, allBits {
			c[i] |= head
		}
		c[to/64] |= head & tail
	}
}

// find returns the index of the first bit, at or after from, that differs from the bits of like. If
// there is none it returns the number of bits.
func (c coverage) find(from int, like uint64) int {
	for i, mask := from/64, allBits<<(from%64); i < len(c); i, mask = i+1, allBits {
		if other := (c[i] ^ like) & mask; other != 0 {
			return 64*i + bits.TrailingZeros64(other)
		}
	}
	return 64 * len(c)
}

// runs lists where each run of set bits starts and ends.
func (c coverage) runs(yield func(from, to int) bool) {
	for from := c.find(0, 0); from < 64*len(c); {
		to := c.find(from, allBits)
		if !yield(from, to) {
			return
		}
		from = c.find(to, 0)
	}
}
