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
	if s.Buffer != plan.Posted && n.passes == 0 {
		return buffer.Bytes(n.address(s), int(s.Count)*n.item), true
	} else if s.Buffer != plan.Posted {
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
	case n.passes == 0:
		return buffer.Bytes(post.Payload()+uintptr(int(s.First)*n.item), int(s.Count)*n.item), true
	}
	start, size := n.passes.Ptr().inPost(s)
	return buffer.Bytes(post.Payload()+uintptr(start), size), true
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
		for polls := 0; polls < shortSpinPolls && e.quietExcept(nil); polls++ {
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

// post publishes a span. A post starts at its block 0.
func (n *run) post(s *plan.Step) bool {
	v, synchronizes := n.view.Ptr(), n.plan.Ptr().Synchronizes
	size := int(s.Dst.Count) * n.item
	if n.passes != 0 {
		_, size = n.passes.Ptr().inPost(&s.Dst)
	}
	addr := v.Reserve(s.Dst.Round, synchronizes, size)
	for addr == 0 {
		if !n.awaitSegment() {
			return false
		}
		addr = v.Reserve(s.Dst.Round, synchronizes, size)
	}
	if hole := &s.Right; hole.Count > 0 && n.item > smallHole {
		n.packBlocks(addr, &s.Src, 0, hole.First)
		n.packBlocks(addr, &s.Src, hole.First+hole.Count, s.Dst.Count)
	} else if size > 0 {
		n.packBlocks(addr, &s.Src, 0, s.Dst.Count)
	}
	v.Publish(s.Dst.Round, synchronizes, n.item)
	return true
}

// packBlocks packs the blocks of src from first to end, counted from its start, in the post whose payload is at addr.
func (n *run) packBlocks(addr uintptr, src *plan.Span, first, end int32) {
	ps, count := n.passes.Ptr(), end-first
	if ps != nil && !ps.contiguous(src) {
		count = 1
	}
	for block := first; block < end; block += count {
		start, size := int(block)*n.item, int(count)*n.item
		if ps != nil {
			start, size = ps.inPost(&plan.Span{First: block, Count: count})
		}
		b := n.own(&plan.Span{Buffer: src.Buffer, First: src.First + block, Count: count})
		b.Read(addr+uintptr(start), 0, min(size, b.Size()))
	}
}
