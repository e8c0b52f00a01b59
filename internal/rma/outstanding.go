package rma

import (
	"cmp"
	"context"

	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
)

// Completion and flow control on the Network route. The caller of each function here holds the engine's lock.

const (
	// maxOutstanding limits the bytes of operations and replies under way to one target, and so the memory that both sides hold for them.
	maxOutstanding = 2 << 20
	// operationOverhead is what each operation counts for beyond its own bytes.
	operationOverhead = 128
)

// outstanding tracks the operations that a rank has sent to one target, and does not know to be complete. The target applies them
// in order, so a reply shows that all earlier operations are complete, except for large ones, which each have a reply of their own.
type outstanding struct {
	replies        []reply // the replies that are awaited, oldest first
	received       int     // how many replies have come before those
	afterLastLarge int     // once so many replies have come, all large operations are complete
	largeCount     int     // how many large operations have been sent
	bytes          int     // the size of all outstanding operations
	uncovered      int     // the size of those that were sent after the last one with a reply
}

type reply struct {
	request   *engine.Request
	bytes     int // the size of the operations that it shows to be complete
	keepAlive any
}

// contact prepares a target for operations, unless that has been done.
func (w *Window) contact(t *target) {
	if t.outstanding == nil {
		t.outstanding = new(outstanding)
		w.contacted = append(w.contacted, t)
		w.UsedNetwork = true
	}
}

// requested returns how many replies have been asked for in all.
func (o *outstanding) requested() int { return o.received + len(o.replies) }

// expect adds the receive of the reply to the operation that has just been sent.
func (o *outstanding) expect(r *engine.Request, keepAlive any) {
	o.replies = append(o.replies, reply{r, o.uncovered, keepAlive})
	o.uncovered = 0
}

// collect frees the oldest replies, as far as they have come.
func (o *outstanding) collect(e *engine.Engine) {
	n := 0
	for ; n < len(o.replies) && o.replies[n].request.Done(); n++ {
		e.Free(o.replies[n].request)
		o.bytes -= o.replies[n].bytes
	}
	clear(o.replies[:n])
	o.received += n
	if n == len(o.replies) {
		o.replies = o.replies[:0]
	} else {
		o.replies = o.replies[n:]
	}
}

// awaitReplies waits until count replies in all have come.
func (w *Window) awaitReplies(o *outstanding, count int) error {
	for {
		o.collect(w.Engine)
		if o.received >= count {
			return nil
		}
		// Another thread may free the request meanwhile, so wait for any event and not for the request itself.
		w.Engine.WaitRecord.Expect(o.replies[0].request)
		if err := w.Engine.Wait(context.Background(), w.Engine.NextEvent()); err != nil {
			return err
		}
	}
}

// send sends an operation, which counts for so many bytes against maxOutstanding.
func (w *Window) send(t *target, o *rmaop.Operation, tag, bytes int) {
	w.Engine.RMA.Send(&w.Local.Comm, t.rank, t.slot, tag, o)
	t.outstanding.bytes += operationOverhead + bytes
	t.outstanding.uncovered += operationOverhead + bytes
}

// requestAck sends an operation without runs, whose empty reply acknowledges the operations before it.
func (w *Window) requestAck(t *target, code rmaop.Code, keepAlive any, caller uintptr) {
	r := w.receiveEmpty(t.rank, engine.ReplyTag, caller)
	w.send(t, &rmaop.Operation{Header: rmaop.Header{Code: code, Fetch: true}}, 0, 0)
	t.outstanding.expect(r, keepAlive)
}

// awaitRoom waits until flow control allows another operation.
func (w *Window) awaitRoom(t *target, caller uintptr) error {
	o := t.outstanding
	if o.uncovered >= maxOutstanding/4 {
		w.requestAck(t, rmaop.NoOp, nil, caller)
	}
	o.collect(w.Engine)
	for o.bytes >= maxOutstanding && len(o.replies) > 0 {
		if err := w.awaitReplies(o, o.received+1); err != nil {
			return err
		}
	}
	return nil
}

// awaitCompletion waits until the operations sent to some targets are complete locally and, if remote is set, at those targets too.
func (w *Window) awaitCompletion(remote bool, caller uintptr, targets ...*target) error {
	for _, t := range targets {
		if remote && t.outstanding != nil && t.outstanding.uncovered > 0 {
			w.requestAck(t, rmaop.NoOp, nil, caller)
		}
	}
	w.Engine.Flush()
	var rangeErr error
	for _, t := range targets {
		if t.outstanding == nil {
			continue
		}
		if err := w.awaitReplies(t.outstanding, t.outstanding.requested()); err != nil {
			return err
		}
		rangeErr = cmp.Or(rangeErr, w.takeRangeError(t.rank))
	}
	return rangeErr
}
