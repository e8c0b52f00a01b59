package engine

import (
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/shmcoll"
)

// The interpreter's steps on collective segments. Each reports false if the run must wait.

// smallHole is the largest item that is quicker to copy into a post, though nobody will read it, than to go round.
const smallHole = 512

// source returns a span that a step reads, which may be in another rank's post. If that
// rank's items are of another size it records the mismatch, and the span is empty.
func (n *run) source(s *plan.Span) (buffer.Buffer, bool) {
	if s.Buffer != plan.Posted {
		return n.own(s), true
	}
	post := n.view.Ptr().Read(s.From, s.Round, n.plan.Ptr().Synchronizes)
	if post == nil {
		post = n.awaitPost(s)
	}
	switch {
	case post == nil:
		return buffer.Buffer{}, false
	case post.Item != uint32(n.item):
		n.mismatch(s.From, int(post.Item), n.item)
		return buffer.Buffer{}, true
	}
	start, size := n.inPost(s)
	return buffer.Bytes(post.Payload()+uintptr(start), size), true
}

// inPost returns where a span starts in its post, and how many bytes it has.
func (n *run) inPost(s *plan.Span) (start, size int) {
	if n.plan.Ptr().Parts > 1 {
		return n.passes.Ptr().inPost(s)
	}
	return int(s.First) * n.piece, int(s.Count) * n.piece
}

func (n *run) awaitPost(s *plan.Span) *shmcoll.Post {
	v := n.view.Ptr()
	v.LetWriterLead(n.starting && !n.engine.Ptr().Node.Oversubscribed())
	if !n.awaitSegment() {
		return nil
	}
	return v.Read(s.From, s.Round, n.plan.Ptr().Synchronizes)
}

// awaitSegment spins briefly until the view is ready. If it reports false the run has stopped, and a poll will resume it.
func (n *run) awaitSegment() bool {
	e := n.engine.Ptr()
	if n.starting && e.busy.Len == 0 && !e.Node.Oversubscribed() {
		for polls := 0; polls < immediatePolls && e.quietExcept(nil); polls++ {
			if n.view.Ptr().Ready() {
				return true
			}
			cpu.Pause()
		}
	}
	n.starting = false
	r := n.needRequest()
	e.suspend(r, awaitingSegment)
	e.Node.WakeSelf() // a thread that is asleep has not set this segment's alarm
	e.checkFailures(r)
	return false
}

func (n *run) post(s *plan.Step) bool {
	v, synchronizes := n.view.Ptr(), n.plan.Ptr().Synchronizes
	start, size := n.inPost(&s.Dst)
	addr := v.Reserve(s.Dst.Round, start+size, synchronizes)
	for addr == 0 {
		if !n.awaitSegment() {
			return false
		}
		addr = v.Reserve(s.Dst.Round, start+size, synchronizes)
	}
	switch {
	case size == 0:
	case n.passes != 0 && !n.passes.Ptr().contiguous(&s.Src), s.Right.Count > 0 && n.item > smallHole:
		n.postByBlock(addr, s)
	case size < buffer.MinNonTemporal:
		buffer.Copy(buffer.Bytes(addr+uintptr(start), size), n.own(&s.Src), &n.engine.Ptr().memory)
	default:
		n.pack(addr+uintptr(start), size, &s.Src)
	}
	v.Publish(s.Dst.Round, n.item, synchronizes)
	return true
}

// postByBlock fills a post a block at a time, and leaves out the blocks of s.Right.
func (n *run) postByBlock(addr uintptr, s *plan.Step) {
	for i := range s.Dst.Count {
		if block := s.Dst.First + i; block < s.Right.First || block >= s.Right.First+s.Right.Count {
			start, size := n.inPost(&plan.Span{First: block, Count: 1})
			n.pack(addr+uintptr(start), size, &plan.Span{Buffer: s.Src.Buffer, First: s.Src.First + i, Count: 1})
		}
	}
}

// pack packs at most size bytes of a span at addr in the rank's segment.
func (n *run) pack(addr uintptr, size int, s *plan.Span) {
	src := n.own(s)
	n.view.Ptr().Stores.Pack(addr, src.Part(0, min(size, src.Size())), &n.engine.Ptr().memory)
}
