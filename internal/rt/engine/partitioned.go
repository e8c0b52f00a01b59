package engine

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/arena"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/match"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// A partitioned send is an ordinary message for each partition, in a context of their own. When the request is made
// a header goes ahead, once, which says how it is divided. Headers match in the order in which requests were made,
// as the standard asks, and nobody waits for one: the receiver posts its receives at each start, or else when the header comes.

// partitionHeader is what a partitioned receive learns of its sender.
type partitionHeader struct {
	context     uint64
	count, size int // of the partitions, and the bytes in each
}

// headerContext turns a communicator's context into that of its partition headers. It is odd, like all that are not the program's.
const headerContext = 1<<62 | 1

// partitions is the state of a partitioned request. The header and the messages are that request's children.
type partitions struct {
	engine        raw.Ref[Engine]
	request       raw.Ref[Request]
	header        partitionHeader
	headerPending bool
	headerFailure Failure
	childMode     Mode

	count, size int     // as in a header, but on this side
	marks       uintptr // an int for each partition: 1 if a send's is ready; how many bytes of a receive's have come
	unstarted   int     // a send's partitions that are not ready; 1 until a receive has posted its children
}

func (p *partitions) mark(which int) *int { return raw.Index[int](p.marks, which) }

// Partitioned reports whether the request was made by PreparePartitioned.
func (r *Request) Partitioned() bool { return r.mode >= partitionedSend }

// PreparePartitioned makes an inactive request for a valid transfer without wildcards,
// in count > 0 equal parts.
func (e *Engine) PreparePartitioned(c *Comm, t *Transfer, count int) *Request {
	var context uint64
	if t.Mode != Receive {
		context = e.Contexts.Next()
	}
	if t.Mode != Receive && e.Net.isDynamic(c.peer(t.Rank)) { // its job counts the same contexts, but the communicator's is random
		context = c.Context ^ context*raw.HashFactor>>2<<1
	}
	r, p := e.Prepare(c, t), arena.New[partitions](&e.memory)
	size := t.Buffer.Size() / count
	*p = partitions{
		engine: raw.RefTo(e), request: raw.RefTo(r), header: partitionHeader{context, count, size}, headerPending: r.peer != ProcNull,
		childMode: t.Mode, count: count, size: size, marks: e.memory.Alloc(8 * count),
	}
	r.parts, r.children, r.Persistent = raw.RefTo(p), 0, true
	r.mode = partitionedSend
	if t.Mode == Receive {
		r.mode = partitionedReceive
	}
	if p.headerPending {
		key := r.Key
		key.Context ^= headerContext
		p.startChild(key, buffer.Bytes(raw.Addr(&p.header), int(unsafe.Sizeof(p.header))))
		e.runRunnable()
	}
	return r
}

func (p *partitions) startChild(key match.Key, b buffer.Buffer) {
	e, r := p.engine.Ptr(), p.request.Ptr()
	child := r.adopt(e.requests.get(p.childMode))
	child.Key, child.buffer, child.peer = key, b, r.peer
	child.buffer.Retain()
	if child.mode == Receive {
		e.receive(child)
	} else {
		e.send(child)
	}
}

// partitionTag turns the number of a partition into a tag that is not the program's, and back.
func partitionTag(n int32) int32 { return AnyTag - 1 - n }

func (p *partitions) key(which int) match.Key {
	return match.Key{Context: p.header.context, Source: p.request.Ptr().Key.Source, Tag: partitionTag(int32(which))}
}

// start starts a round.
func (p *partitions) start() {
	e, r := p.engine.Ptr(), p.request.Ptr()
	clear(raw.Bytes(p.marks, 8*p.count))
	r.phase, r.reason.At = running, 0
	p.unstarted = p.count
	if r.mode == partitionedReceive {
		p.unstarted = 1
		if e.Profile.On() {
			e.Profile.countReceive(r.Key, r.buffer.Size())
		}
	}
	if p.headerFailure != NoFailure {
		r.Status.Sent = -1
		e.fail(r, p.headerFailure)
	}
	e.checkFailures(r)
	if r.mode == partitionedReceive && p.unstarted > 0 && !p.headerPending {
		p.postReceives()
	}
}

// postReceives posts a receive for each of the sender's partitions, cut short where the buffer ends.
func (p *partitions) postReceives() {
	r, h := p.request.Ptr(), &p.header
	r.Status.match(r.Key, h.count*h.size, &r.buffer)
	for i := 0; i < h.count && !r.Status.cutShort(); i++ {
		from := min(i*h.size, r.buffer.Size())
		p.startChild(p.key(i), r.buffer.Part(from, min(h.size, r.buffer.Size()-from)))
	}
	p.unstarted = 0
	p.completeIfDone()
}

// Partitions names some of a request's partitions: those in List if Listed, and otherwise those from First to Last.
type Partitions struct {
	First, Last int
	Listed      bool
	List        []int32
}

func (s *Partitions) len() int {
	if s.Listed {
		return len(s.List)
	}
	return s.Last - s.First + 1
}

func (s *Partitions) at(i int) int {
	if s.Listed {
		return int(s.List[i])
	}
	return s.First + i
}

// Ready sends partitions that CheckReady has passed. It stops with an error at one that is named twice.
func (e *Engine) Ready(r *Request, set Partitions) error {
	for i := range set.len() {
		if err := r.checkUnready(set.at(i)); err != nil {
			return err
		}
		e.sendPartition(r, set.at(i))
	}
	if !r.Done() && r.children > 0 { // the sender may make no other call until its last partition is ready
		e.Advance()
	}
	return nil
}

func (e *Engine) sendPartition(r *Request, which int) {
	if p := r.parts.Ptr(); r.peer != ProcNull && !r.Status.cutShort() {
		*p.mark(which) = 1
		p.unstarted--
		p.startChild(p.key(which), r.buffer.Part(which*p.size, p.size))
		e.runRunnable()
	}
}

// Arrived reports whether a partition of a partitioned receive is in its buffer, or the request is not under way.
func (r *Request) Arrived(which int) (bool, error) {
	if err := r.CheckPartitions(false); err != nil {
		return false, err
	}
	if err := r.checkPartition(which); err != nil {
		return false, err
	}
	p := r.parts.Ptr()
	whole := p.size > 0 && *p.mark(which) == p.size
	if !whole && r.Status.NeedsRecovery() {
		return false, FailureError(r.Status.Failure, int32(r.Status.Sent))
	}
	return whole || r.Done(), nil
}

func (p *partitions) childCompleted(child *Request) {
	r := p.request.Ptr()
	switch {
	case child.Key.Internal():
		p.headerPending = false
		if child.Status.cutShort() {
			p.headerFailure = child.Status.Failure
		} else if r.mode == partitionedReceive && p.unstarted > 0 {
			p.engine.Ptr().suspend(r, runnable)
		}
	case r.mode == partitionedReceive && !child.Status.cutShort():
		at := int(partitionTag(child.Key.Tag)) * p.header.size
		for end := at + child.buffer.Size(); at < end; {
			n := min(end-at, p.size-at%p.size)
			*p.mark(at / p.size) += n
			at += n
		}
	}
}

// revokeContext has the messages of a partitioned receive dropped, if its communicator is revoked and its header has come.
func (p *partitions) revokeContext() {
	if e := p.engine.Ptr(); !p.headerPending && p.headerFailure == NoFailure && p.header.context != 0 && e.Revoked(p.request.Ptr().Key.Context) {
		e.memberships.revoked.add(&e.memory, p.header.context, false)
	}
}

func (p *partitions) completeIfDone() {
	e, r := p.engine.Ptr(), p.request.Ptr()
	if r.Done() || r.children > 0 || p.unstarted > 0 {
		return
	}
	if r.freed {
		p.free()
	}
	e.complete(r)
}

// Release is Free for any request of the program's. A partitioned one must not be under way; its header goes on, to keep later ones in order.
func (e *Engine) Release(r *Request) {
	r.uninterrupt()
	switch {
	case !r.Partitioned():
	case r.parts.Ptr().headerPending:
		r.phase = running
	default:
		r.parts.Ptr().free()
	}
	e.Free(r)
}

func (p *partitions) free() {
	memory := &p.engine.Ptr().memory
	memory.Free(p.marks, 8*p.count)
	arena.Delete(memory, p)
}
