package engine

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/raw"
)

// A receive has one of four patterns, by which of source and tag are wildcards.
// A message can match just one key of each pattern, so both sides are looked up
// by key, and no match walks a queue.
const (
	anyTagPattern    = 1
	anySourcePattern = 2
	patterns         = 4
)

func (k key) pattern() int {
	p := 0
	if k.tag == AnyTag {
		p = anyTagPattern
	}
	if k.source == AnySource {
		p |= anySourcePattern
	}
	return p
}

// as returns the key of the receives of pattern p that match a message's key.
func (k key) as(p int) key {
	if p&anyTagPattern != 0 {
		k.tag = AnyTag
	}
	if p&anySourcePattern != 0 {
		k.source = AnySource
	}
	return k
}

// postedQueues holds the receives that no message has matched yet.
type postedQueues struct {
	byKey queueMap
	count [patterns]int
	order uint64
}

func (q *postedQueues) add(a *arena, r *Request) {
	q.order++
	r.order = q.order
	q.count[r.key.pattern()]++
	q.byKey.push(a, r.key, &r.chain)
}

func (q *postedQueues) remove(r *Request) {
	q.count[r.key.pattern()]--
	q.byKey.remove(q.byKey.find(r.key), &r.chain)
}

// take removes and returns the oldest receive that matches a message, or nil.
func (q *postedQueues) take(k key) *Request {
	var oldest *Request
	var place, pattern int
	for p := range patterns {
		if q.count[p] == 0 {
			continue
		}
		i := q.byKey.find(k.as(p))
		if r := first[Request](&q.byKey.bucket(i).queue); r != nil && (oldest == nil || r.order < oldest.order) {
			oldest, place, pattern = r, i, p
		}
	}
	if oldest != nil {
		q.count[pattern]--
		q.byKey.remove(place, &oldest.chain)
	}
	return oldest
}

// message has arrived before its receive: whole, or as an offer.
type message struct {
	arrival chain
	indexes [patterns]chain
	key     key
	link    raw.Ref[link]
	size    int
	addr    uintptr // the payload: here, or if offered in the sender's memory
	sender  uint32  // the offer's request
	offered bool
}

const messageSize = int(unsafe.Sizeof(message{}))

// earlyQueues holds the messages that no receive has matched yet. It keeps an
// index for a wildcard pattern only once a receive has used that pattern.
type earlyQueues struct {
	all     queue
	byKey   queueMap
	indexed [patterns]bool
}

func (q *earlyQueues) add(a *arena, m *message) {
	q.all.push(&m.arrival)
	for p := range patterns {
		if q.indexed[p] {
			q.byKey.push(a, m.key.as(p), &m.indexes[p])
		}
	}
}

func (q *earlyQueues) remove(m *message) {
	q.all.remove(&m.arrival)
	for p := range patterns {
		if q.indexed[p] {
			q.byKey.remove(q.byKey.find(m.key.as(p)), &m.indexes[p])
		}
	}
}

// find returns the oldest message that matches a receive, or nil.
func (q *earlyQueues) find(a *arena, k key) *message {
	if q.all.head == 0 {
		return nil
	}
	p := k.pattern()
	if !q.indexed[p] {
		q.indexed[p] = true
		for c := q.all.head; c != 0; c = c.Ptr().next {
			m := raw.At[message](uintptr(c))
			q.byKey.push(a, m.key.as(p), &m.indexes[p])
		}
	}
	return indexedAs(q.byKey.bucket(q.byKey.find(k)).head, p)
}

// indexedAs returns the message, or nil, that c links into the index of pattern p.
func indexedAs(c raw.Ref[chain], p int) *message {
	if c == 0 {
		return nil
	}
	return raw.At[message](uintptr(c) - unsafe.Offsetof(message{}.indexes) - uintptr(p)*unsafe.Sizeof(chain{}))
}
