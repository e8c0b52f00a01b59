package engine

import (
	"sync/atomic"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// The wait for a cancelled send must not depend on the receiver. So on a node, a rendezvous RTS that can be
// cancelled names a bit in shared memory. The receiver flips it to match the message, the sender flips it to cancel,
// and the first to do so wins. The sender reuses the bit once the receiver has answered, or has dropped the RTS.
//
// Over a network the receiver's progress thread answers, and on a node so must the receiver if the sender has run out of bits.

// decision names such a bit by its number, from 1, and in its own lowest bit has the value before the flip. 0 is none.
type decision uint16

// decisionsSize is the bytes of a rank's bits, each of which has a word.
const (
	mostDecisions = 4096
	decisionsSize = 4 * mostDecisions
)

// decisionPool holds the numbers of a rank's bits.
type decisionPool struct {
	spare      uintptr // a stack of decisions
	made, left int
}

// decisionWord returns the word of one of a node's ranks, which is mapped at *area unless that is 0 yet.
func (n *node) decisionWord(area *uintptr, index int, d decision) *atomic.Uint32 {
	if *area == 0 {
		*area = mapMemory(n.fd, n.decisionsAt+index*decisionsStride(), decisionsStride())
	}
	return raw.Index[atomic.Uint32](*area, int(d>>1)-1)
}

func (e *Engine) ownWord(d decision) *atomic.Uint32 {
	return e.node.decisionWord(&e.node.decisions, e.node.index, d)
}

func (e *Engine) sendersWord(l *link, d decision) *atomic.Uint32 {
	return e.node.decisionWord(&l.decisions, e.node.indexOf(int(l.peer)), d)
}

// flip reports whether the caller is the first to.
func (d decision) flip(word *atomic.Uint32) bool {
	return word.CompareAndSwap(uint32(d&1), uint32(^d&1))
}

func (e *Engine) newDecision() decision {
	switch p := &e.decisions; {
	case p.left > 0:
		p.left--
		return *raw.Index[decision](p.spare, p.left)
	case p.made < mostDecisions:
		p.made++
		return decision(p.made << 1)
	}
	return 0
}

// reuseDecision takes back one that has been flipped, and that no RTS names any more.
func (e *Engine) reuseDecision(d decision) {
	p := &e.decisions
	if p.spare == 0 {
		p.spare = e.memory.fresh(2 * mostDecisions)
	}
	*raw.Index[decision](p.spare, p.left) = d ^ 1
	p.left++
}

// answered notes that the receiver has matched a send's RTS, or has dropped it when asked to.
func (e *Engine) answered(r *Request, dropped bool) {
	e.offers--
	if r.decision == 0 {
		return
	}
	if dropped {
		r.decision.flip(e.ownWord(r.decision))
	}
	e.reuseDecision(r.decision)
	r.decision = 0
}

// Cancel completes a request as cancelled, unless it has been matched.
func (e *Engine) Cancel(r *Request) {
	switch r.phase {
	case posted:
		e.posted.remove(r)
	case toSend:
		r.link.Ptr().backlog.remove(&r.chain)
	case offered:
		if !e.cancelOffered(r) {
			return
		}
	default:
		return
	}
	r.Status.Cancelled = true
	e.complete(r)
	e.settle()
}

// Retract is Cancel, but that a send succeeds only if the receiver has no receive for it.
func (e *Engine) Retract(r *Request) {
	if r.phase != offered {
		e.Cancel(r)
		return
	}
	r.retracting = true
	e.notify(r.link.Ptr(), toRetract, r.key, r.id, 0)
	e.settle()
}

// cancelOffered reports whether the send is cancelled already. If not, the receiver's answer completes it.
func (e *Engine) cancelOffered(r *Request) bool {
	l := r.link.Ptr()
	switch w := l.wire.Ptr(); {
	case r.decision != 0:
		if !r.decision.flip(e.ownWord(r.decision)) {
			return false
		}
		e.notify(l, toRetract, r.key, r.id, r.decision)
		r.decision = 0
	case w != nil && w.state == unconnected:
		e.unqueueOffer(w, r)
	case w == nil || w.state != gone:
		e.Retract(r)
		return false
	case r.source != 0:
		e.fabricWithdraw(r)
	}
	e.offers--
	return true
}

// unqueueOffer blanks a send's RTS among the frames that wait for a connection.
// If no other message waits, the peer may have finalized, and is not missed.
func (e *Engine) unqueueOffer(w *wire, r *Request) {
	others := w.link.Ptr().backlog.head != 0
	for at := 0; at < w.out.len(); at += frameSize(w.out.front()+uintptr(at), headerSize) {
		rec := raw.At[record](w.out.front() + uintptr(at))
		if rec.kind != offerRecord || rec.sender != r.id {
			others = others || rec.kind.counted()
			continue
		}
		rec.kind = emptyRecord
		if e.noting.page != 0 {
			e.noting.page.Ptr().Sent--
		}
	}
	w.left = !others
}

// cancelRetracting completes the sends whose cancellation a peer that has gone will never answer, and reports whether there were any.
func (e *Engine) cancelRetracting(l *link) (found bool) {
	for id := uint32(0); id < e.requests.made && e.offers > 0; id++ {
		if r := e.requests.at(id); r.phase == offered && r.retracting && r.link.Ptr() == l {
			e.Cancel(r)
			found = true
		}
	}
	return found
}

// findUncancelled is early.find, and drops the messages that their senders have cancelled.
// With match, the one that it returns can no longer be.
// The test for an empty queue is inlined in each receive.
func (e *Engine) findUncancelled(k key, match bool) *message {
	if e.early.all.head == 0 {
		return nil
	}
	return e.searchUncancelled(k, match)
}

func (e *Engine) searchUncancelled(k key, match bool) *message {
	for {
		m := e.early.find(&e.memory, k)
		if m == nil || !m.offered || m.decision == 0 {
			return m
		}
		word := e.sendersWord(m.link.Ptr(), m.decision)
		if match && m.decision.flip(word) {
			m.decision = 0
			return m
		}
		if word.Load() == uint32(m.decision&1) {
			return m
		}
		e.early.remove(m)
		e.discard(m)
	}
}

// retract drops an RTS that its sender wants to cancel, or with a decision has cancelled. If it
// has been matched, the sender gets the usual answer.
func (e *Engine) retract(l *link, k key, sender uint32, d decision) {
	m := e.early.lookUp(&e.memory, k)
	for m != nil && !m.retractedBy(l, sender, d) {
		m = indexedAs(m.indexes[0].next, 0)
	}
	if m != nil {
		e.early.remove(m)
		if l.wire != 0 {
			e.forgetWindow(m.addr)
		}
		e.discard(m)
	}
	if m != nil || d != 0 {
		e.notify(l, toRelease, k, sender, d)
	}
}

// retractedBy compares decisions too, since a cancelled send's request may already have made another RTS.
func (m *message) retractedBy(l *link, sender uint32, d decision) bool {
	return m.offered && m.sender == sender && m.link.Ptr() == l && (d == 0 || m.decision == d)
}
