package engine

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// chain links an object into a queue.
type chain struct{ next, prev raw.Ref[chain] }

// queue is a first-in first-out list from which any member can be removed.
type queue struct{ head, tail raw.Ref[chain] }

func (q *queue) push(c *chain) {
	c.next, c.prev = 0, q.tail
	if q.tail == 0 {
		q.head = raw.RefTo(c)
	} else {
		q.tail.Ptr().next = raw.RefTo(c)
	}
	q.tail = raw.RefTo(c)
}

func (q *queue) remove(c *chain) {
	if c.prev == 0 {
		q.head = c.next
	} else {
		c.prev.Ptr().next = c.next
	}
	if c.next == 0 {
		q.tail = c.prev
	} else {
		c.next.Ptr().prev = c.prev
	}
}

func (q *queue) len() (n int) {
	for c := q.head; c != 0; c = c.Ptr().next {
		n++
	}
	return n
}

// first returns the oldest member, or nil, of a queue of objects that start with their chain.
func first[T any](q *queue) *T { return raw.At[T](uintptr(q.head)) }

// key is what a message is matched by. A receive's may hold wildcards.
type key struct {
	context     uint64
	source, tag int32
}

// queueMap holds a queue for each key, in an open-addressed table. Only queues
// with members are present, so a look-up does not depend on their depth.
type queueMap struct {
	buckets    uintptr
	mask, used int
}

type bucket struct {
	key key
	queue
}

// golden spreads the bits of what it multiplies.
const golden = 0x9e3779b97f4a7c15

const bucketSize = int(unsafe.Sizeof(bucket{}))

func (m *queueMap) bucket(i int) *bucket { return raw.Index[bucket](m.buckets, i) }

func (m *queueMap) home(k key) int {
	h := (k.context+uint64(uint32(k.source))<<20)*golden + uint64(uint32(k.tag))
	return int(h*golden>>32) & m.mask
}

// find returns the place of k's queue, or of the empty bucket where it belongs.
func (m *queueMap) find(k key) int {
	i := m.home(k)
	for b := m.bucket(i); b.head != 0 && b.key != k; b = m.bucket(i) {
		i = (i + 1) & m.mask
	}
	return i
}

func (m *queueMap) push(a *arena, k key, c *chain) {
	b := m.bucket(m.find(k))
	b.push(c)
	if c.prev == 0 {
		b.key = k
		m.used++
		if 2*m.used > m.mask {
			m.resize(a, 2*(m.mask+1))
		}
	}
}

// remove takes c out of the queue at place i.
func (m *queueMap) remove(i int, c *chain) {
	b := m.bucket(i)
	b.remove(c)
	if b.head != 0 {
		return
	}
	m.used--
	// Close the hole, or a search would stop at it.
	for j := (i + 1) & m.mask; m.bucket(j).head != 0; j = (j + 1) & m.mask {
		if (j-m.home(m.bucket(j).key))&m.mask >= (j-i)&m.mask {
			*m.bucket(i), *m.bucket(j) = *m.bucket(j), bucket{}
			i = j
		}
	}
}

func (m *queueMap) resize(a *arena, buckets int) {
	old := *m
	m.buckets, m.mask = a.alloc(buckets*bucketSize), buckets-1
	clear(raw.Bytes(m.buckets, buckets*bucketSize))
	if old.buckets == 0 {
		return
	}
	for i := 0; i <= old.mask; i++ {
		if b := old.bucket(i); b.head != 0 {
			*m.bucket(m.find(b.key)) = *b
		}
	}
	a.free(old.buckets, (old.mask+1)*bucketSize)
}
