package match

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/arena"
	"github.com/tutti-mpi/tutti/internal/rt/list"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// index holds a list for each key, in an open-addressed hash table. Only lists with members are present.
type index struct {
	memory     raw.Ref[arena.Arena]
	buckets    uintptr
	mask, used int
}

type bucket struct {
	key Key
	list.List
}

const (
	bucketSize   = int(unsafe.Sizeof(bucket{}))
	firstBuckets = 64
	keptBuckets  = 1 << 14 // a table is not shrunk below this
)

func (x *index) init(memory *arena.Arena) {
	x.memory = raw.RefTo(memory)
	x.resize(firstBuckets)
}

func (x *index) bucket(i int) *bucket { return raw.Index[bucket](x.buckets, i) }

// home is a Fibonacci hash.
func (x *index) home(k Key) int {
	h := (k.Context+uint64(uint32(k.Source))<<20)*raw.HashFactor + uint64(uint32(k.Tag))
	return int(h*raw.HashFactor>>32) & x.mask
}

// find returns the place of k's list, or of the empty bucket where it belongs.
func (x *index) find(k Key) int {
	i := x.home(k)
	for b := x.bucket(i); !b.Empty() && b.key != k; b = x.bucket(i) {
		i = (i + 1) & x.mask
	}
	return i
}

// first returns the oldest member of k's list, or nil.
func (x *index) first(k Key) *list.Node { return list.First[list.Node](&x.bucket(x.find(k)).List) }

func (x *index) push(k Key, n *list.Node) {
	b := x.bucket(x.find(k))
	wasEmpty := b.Empty()
	b.Push(n)
	if wasEmpty {
		b.key = k
		x.used++
		if 2*x.used > x.mask {
			x.resize(2 * (x.mask + 1))
		}
	}
}

func (x *index) remove(k Key, n *list.Node) {
	i := x.find(k)
	x.bucket(i).Remove(n)
	if !x.bucket(i).Empty() {
		return
	}
	x.used--
	// Close the hole, or a search would stop at it.
	for j := (i + 1) & x.mask; !x.bucket(j).Empty(); j = (j + 1) & x.mask {
		if (j-x.home(x.bucket(j).key))&x.mask >= (j-i)&x.mask {
			*x.bucket(i), *x.bucket(j) = *x.bucket(j), bucket{}
			i = j
		}
	}
}

func (x *index) resize(buckets int) {
	old := *x
	x.buckets, x.mask = x.memory.Ptr().Alloc(buckets*bucketSize), buckets-1
	clear(raw.Bytes(x.buckets, buckets*bucketSize))
	if old.buckets == 0 {
		return
	}
	for i := 0; i <= old.mask; i++ {
		if b := old.bucket(i); !b.Empty() {
			*x.bucket(x.find(b.key)) = *b
		}
	}
	x.memory.Ptr().Free(old.buckets, (old.mask+1)*bucketSize)
}

// shrink makes a large table that is mostly empty smaller.
func (x *index) shrink() {
	if buckets := max(arena.BlockSize(4*x.used+1), keptBuckets); buckets <= x.mask {
		x.resize(buckets)
		x.memory.Ptr().ShrinkCache(0) // the old table, and those that it grew from
	}
}
