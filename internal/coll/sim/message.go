package sim

import (
	"fmt"
	"math/big"

	"github.com/tutti-mpi/tutti/internal/rt/plan"
)

type route struct{ from, to int32 }

// transfer is a send or receive that has started.
type transfer struct {
	view
	op        plan.Op
	knowledge knowledge // what its rank knew when it started
}

type traffic struct{ messages, blocks int }

func (t *traffic) add(blocks int) { t.messages, t.blocks = t.messages+1, t.blocks+blocks }

// knowledge is what a rank has learned through the messages that it has received. The end of a send
// tells it nothing, since a real send may be buffered.
type knowledge struct {
	round   int      // the longest chain of messages that led here
	entered *big.Int // a bit for each rank known to have entered the call; nil unless the call synchronizes
}

func (n *knowledge) learn(sender knowledge) {
	n.round = max(n.round, sender.round+1)
	if n.entered != nil && sender.entered != nil {
		n.entered = new(big.Int).Or(n.entered, sender.entered) // a transfer in flight may share the old set
	}
}

// start starts a send or a receive.
func (r *rank) start(op plan.Op, peer int32, span plan.Span) (err error) {
	if peer < 0 || peer >= r.size || peer == r.id && r.Specs == nil {
		return fmt.Errorf("%w: the peer is not another rank", ErrMalformed)
	}
	t, way := transfer{op: op, knowledge: r.known}, route{r.id, peer}
	if op == plan.Send {
		t.view, err = r.read(span)
		for i := range t.cells {
			t.cells[i].sentIn = r.period
		}
	} else {
		way = route{peer, r.id}
		t.view, err = r.write(span)
		for i := range t.cells {
			t.cells[i].receivedIn = r.period
		}
	}
	if err != nil {
		return err
	}
	r.pending++

	queue := r.unmatched[way]
	if len(queue) == 0 || queue[0].op == t.op {
		r.unmatched[way] = append(queue, t)
		return nil
	}
	r.unmatched[way] = queue[1:]
	if len(queue) == 1 {
		delete(r.unmatched, way)
	}
	if t.op == plan.Send {
		return deliver(t, queue[0])
	}
	return deliver(queue[0], t)
}

func deliver(send, recv transfer) error {
	recv.owner.arriving.learn(send.knowledge)
	if recv.owner.node() != send.owner.node() {
		recv.owner.offNode[recv.owner.node()]++
	}
	send.complete(&send.owner.sent)
	recv.complete(&recv.owner.received)
	return move(recv.view, send.view)
}

func (t transfer) complete(tally *traffic) {
	tally.add(len(t.cells))
	r := t.owner
	r.pending--
	if r.pending == 0 && r.blocked {
		r.blocked = false
		r.runnable = append(r.runnable, r)
	}
}

// checkAllMatched explains why ranks still wait when none can run. A transfer whose peer has taken
// all its steps is left over. If there is none such, the ranks wait in a cycle.
func (w *world) checkAllMatched() (deadlock error) {
	if len(w.unmatched) == 0 {
		return nil
	}
	for from := range w.size {
		for to := range w.size {
			queue := w.unmatched[route{from, to}]
			if len(queue) == 0 {
				continue
			}
			waiter, verb, peer := from, "send to", w.ranks[to]
			if queue[0].op == plan.Recv {
				waiter, verb, peer = to, "receive from", w.ranks[from]
			}
			if peer.next == len(peer.plan.Steps) {
				return fmt.Errorf("%w: rank %d waits to %s rank %d, which has no more steps", ErrLeftOver, waiter, verb, peer.id)
			}
			if deadlock == nil {
				deadlock = fmt.Errorf("%w: rank %d waits to %s rank %d, which waits at step %d", ErrDeadlock, waiter, verb, peer.id, peer.next)
			}
		}
	}
	return deadlock
}
