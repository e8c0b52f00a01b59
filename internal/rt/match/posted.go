package match

import (
	"github.com/tutti-mpi/tutti/internal/rt/arena"
	"github.com/tutti-mpi/tutti/internal/rt/list"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Entry is the part of a request that matching uses. While the request is not posted, its owner may use the Node.
type Entry struct {
	list.Node
	Key      Key
	sequence uint64 // among the receives in the index, or 0 if it is not there
}

// Posted is the queue of receives that no message has matched yet.
type Posted struct {
	recent   list.List // not in the index, and newer than all that are
	byKey    index
	indexed  int
	count    [patterns]int // of those, by pattern
	sequence uint64
}

// Init prepares an empty queue.
func (q *Posted) Init(memory *arena.Arena) { q.byKey.init(memory) }

// Shrink gives back memory after a burst.
func (q *Posted) Shrink() { q.byKey.shrink() }

// Empty reports whether no receive is posted.
func (q *Posted) Empty() bool { return q.recent.Empty() && q.indexed == 0 }

// Add posts a receive.
//
//tutti:inline
func (q *Posted) Add(r *Entry) {
	r.sequence = 0
	q.recent.Push(&r.Node)
}

// Remove takes a posted receive out.
func (q *Posted) Remove(r *Entry) {
	if r.sequence == 0 {
		q.recent.Remove(&r.Node)
		return
	}
	q.indexed--
	q.count[r.Key.pattern()]--
	q.byKey.remove(r.Key, &r.Node)
}

// Take removes and returns the oldest receive that matches a message, or nil.
//
//tutti:inline
func (q *Posted) Take(k Key) *Entry {
	if r := list.First[Entry](&q.recent); r != nil && q.indexed == 0 && r.Key.Accepts(k) {
		q.recent.Remove(&r.Node)
		return r
	}
	r := q.Find(k)
	if r != nil {
		q.Remove(r)
	}
	return r
}

// Find returns the oldest receive that matches a message, or nil.
func (q *Posted) Find(k Key) *Entry {
	if q.indexed > 0 {
		if r := q.lookUp(k); r != nil {
			return r
		}
	}
	r := list.First[Entry](&q.recent)
	for seen := 1; r != nil && !r.Key.Accepts(k); seen++ {
		if seen > shortWalk {
			q.indexRecent()
			return q.lookUp(k)
		}
		r = list.Next[Entry](&r.Node)
	}
	return r
}

func (q *Posted) indexRecent() {
	for r := list.First[Entry](&q.recent); r != nil; r = list.First[Entry](&q.recent) {
		q.recent.Remove(&r.Node)
		q.indexed++
		q.sequence++
		r.sequence = q.sequence
		q.count[r.Key.pattern()]++
		q.byKey.push(r.Key, &r.Node)
	}
}

// lookUp is Find among the receives in the index.
func (q *Posted) lookUp(k Key) (oldest *Entry) {
	for p := range patterns {
		if q.count[p] == 0 {
			continue
		}
		r := raw.At[Entry](raw.Addr(q.byKey.first(k.as(p))))
		if r != nil && (oldest == nil || r.sequence < oldest.sequence) {
			oldest = r
		}
	}
	return oldest
}
