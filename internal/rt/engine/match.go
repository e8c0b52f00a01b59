package engine

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// A receive has one of four patterns, by which of source and tag are wildcards.
// A message can match just one key of each pattern, so both sides can be looked up
// by key. Most matches are among the oldest few, so a side is indexed only once a
// short walk has failed.
const (
	shortWalk        = 8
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

// accepts reports whether a receive with key k matches a message.
func (k key) accepts(m key) bool {
	return k.context == m.context && (k.source == m.source || k.source == AnySource) && (k.tag == m.tag || k.tag == AnyTag)
}

// postedQueues holds the receives that no message has matched yet.
type postedQueues struct {
	recent  queue // not in byKey, and newer than all that are
	byKey   queueMap
	indexed int // how many are in byKey
	count   [patterns]int
	order   uint64
}

func (q *postedQueues) empty() bool { return q.recent.head == 0 && q.indexed == 0 }

func (q *postedQueues) add(r *Request) {
	r.order = 0
	q.recent.push(&r.chain)
}

func (q *postedQueues) remove(r *Request) {
	if r.order == 0 {
		q.recent.remove(&r.chain)
		return
	}
	q.indexed--
	q.count[r.key.pattern()]--
	q.byKey.remove(q.byKey.find(r.key), &r.chain)
}

// take removes and returns the oldest receive that matches a message, or nil.
func (q *postedQueues) take(a *arena, k key) *Request {
	if q.indexed > 0 {
		if r := q.takeIndexed(k); r != nil {
			return r
		}
	}
	r := first[Request](&q.recent)
	for seen := 0; r != nil; r, seen = raw.At[Request](uintptr(r.next)), seen+1 {
		if seen == shortWalk {
			q.index(a)
			return q.takeIndexed(k)
		}
		if r.key.accepts(k) {
			q.recent.remove(&r.chain)
			break
		}
	}
	return r
}

// wants reports whether take would return a receive.
func (q *postedQueues) wants(a *arena, k key) bool {
	r := first[Request](&q.recent)
	for seen := 0; r != nil && seen < shortWalk; r, seen = raw.At[Request](uintptr(r.next)), seen+1 {
		if r.key.accepts(k) {
			return true
		}
	}
	if r != nil {
		q.index(a)
	}
	for p := range patterns {
		if q.count[p] > 0 && q.byKey.bucket(q.byKey.find(k.as(p))).head != 0 {
			return true
		}
	}
	return false
}

func (q *postedQueues) index(a *arena) {
	for r := first[Request](&q.recent); r != nil; r = first[Request](&q.recent) {
		q.recent.remove(&r.chain)
		q.indexed++
		q.order++
		r.order = q.order
		q.count[r.key.pattern()]++
		q.byKey.push(a, r.key, &r.chain)
	}
}

func (q *postedQueues) takeIndexed(k key) *Request {
	var oldest *Request
	for p := range patterns {
		if q.count[p] == 0 {
			continue
		}
		r := first[Request](&q.byKey.bucket(q.byKey.find(k.as(p))).queue)
		if r != nil && (oldest == nil || r.order < oldest.order) {
			oldest = r
		}
	}
	if oldest != nil {
		q.remove(oldest)
	}
	return oldest
}

// message has arrived before its receive: whole, or as an offer.
type message struct {
	arrival chain
	indexes [patterns]chain
	key     key
	link    raw.Ref[link]
	offer   // if it is not offered, its size and where its payload is kept
}

const messageSize = int(unsafe.Sizeof(message{}))

// earlyQueues holds the messages that no receive has matched yet. It keeps an
// index for a pattern from when a receive needs that, until it is next empty.
type earlyQueues struct {
	all     queue
	byKey   queueMap
	indexed [patterns]bool
}

func (q *earlyQueues) add(a *arena, m *message) {
	q.all.push(&m.arrival)
	if q.indexed == [patterns]bool{} {
		return
	}
	for p := range patterns {
		if q.indexed[p] {
			q.byKey.push(a, m.key.as(p), &m.indexes[p])
		}
	}
}

func (q *earlyQueues) remove(m *message) {
	q.all.remove(&m.arrival)
	if q.indexed == [patterns]bool{} {
		return
	}
	for p := range patterns {
		if q.indexed[p] {
			q.byKey.remove(q.byKey.find(m.key.as(p)), &m.indexes[p])
			q.indexed[p] = q.all.head != 0
		}
	}
}

// find returns the oldest message that matches a receive, or nil.
func (q *earlyQueues) find(a *arena, k key) *message {
	if q.all.head == 0 {
		return nil
	}
	return q.search(a, k)
}

func (q *earlyQueues) search(a *arena, k key) *message {
	m := first[message](&q.all)
	for seen := 0; m != nil && !k.accepts(m.key); m, seen = raw.At[message](uintptr(m.arrival.next)), seen+1 {
		if seen == shortWalk || q.indexed[k.pattern()] {
			return q.lookUp(a, k)
		}
	}
	return m
}

// lookUp is find by the index.
func (q *earlyQueues) lookUp(a *arena, k key) *message {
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
