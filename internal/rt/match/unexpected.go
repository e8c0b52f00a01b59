package match

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/arena"
	"github.com/tutti-mpi/tutti/internal/rt/list"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Message is the part of an unexpected message that matching uses.
type Message struct {
	arrival list.Node
	indexes [patterns]list.Node
	Key     Key
}

// Next returns the message that came after m, or nil.
func (m *Message) Next() *Message { return list.Next[Message](&m.arrival) }

// NextAlike returns the next message with m's key, or nil. m came from FirstAlike or NextAlike.
func (m *Message) NextAlike() *Message { return messageOf(m.indexes[0].Next.Ptr(), 0) }

// messageOf returns the message, or nil, that n links into the index of pattern p.
func messageOf(n *list.Node, p int) *Message {
	if n == nil {
		return nil
	}
	return raw.At[Message](raw.Addr(n) - unsafe.Offsetof(Message{}.indexes) - uintptr(p)*unsafe.Sizeof(*n))
}

// Unexpected is the queue of messages that no receive has matched yet. It keeps an
// index for a pattern from when a receive needs that, until it is next empty.
type Unexpected struct {
	all     list.List
	byKey   index
	indexed [patterns]bool
}

// Init prepares an empty queue.
func (q *Unexpected) Init(memory *arena.Arena) { q.byKey.init(memory) }

// Shrink gives back memory after a burst.
func (q *Unexpected) Shrink() { q.byKey.shrink() }

// Empty reports whether no message waits.
func (q *Unexpected) Empty() bool { return q.all.Empty() }

// First returns the oldest message, or nil.
func (q *Unexpected) First() *Message { return list.First[Message](&q.all) }

// Add adds a message.
//
//tutti:inline
func (q *Unexpected) Add(m *Message) {
	q.all.Push(&m.arrival)
	if q.indexed == [patterns]bool{} {
		return
	}
	for p := range patterns {
		if q.indexed[p] {
			q.byKey.push(m.Key.as(p), &m.indexes[p])
		}
	}
}

// Remove takes a message out.
//
//tutti:inline
func (q *Unexpected) Remove(m *Message) {
	q.all.Remove(&m.arrival)
	if q.indexed == [patterns]bool{} {
		return
	}
	for p := range patterns {
		if q.indexed[p] {
			q.byKey.remove(m.Key.as(p), &m.indexes[p])
			q.indexed[p] = !q.Empty()
		}
	}
}

// Find returns the oldest message that matches a receive, or nil.
//
//tutti:inline
func (q *Unexpected) Find(k Key) *Message {
	m := q.First()
	for seen := 0; m != nil && !k.Accepts(m.Key); seen++ {
		if seen == shortWalk || q.indexed[k.pattern()] {
			return q.FirstAlike(k)
		}
		m = m.Next()
	}
	return m
}

// FirstAlike is Find by the index, which it builds if need be.
func (q *Unexpected) FirstAlike(k Key) *Message {
	if q.Empty() {
		return nil
	}
	p := k.pattern()
	if !q.indexed[p] {
		q.indexed[p] = true
		for m := q.First(); m != nil; m = m.Next() {
			q.byKey.push(m.Key.as(p), &m.indexes[p])
		}
	}
	return messageOf(q.byKey.first(k), p)
}
