package engine

import (
	"github.com/tutti-mpi/tutti/internal/rt/list"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// A compound request counts its children, which no caller holds, and completes after the last. What a child's
// completion leads to is put off until runRunnable if it may start other requests, since a link may be in the midst of its work.

// adopt makes a request that is about to start a child of r.
func (r *Request) adopt(child *Request) *Request {
	child.parent, child.held = raw.RefTo(r), false
	r.children++
	return child
}

// Exchange starts a valid send and receive, whose caller will wait for them straight away. If they are complete
// already it fills in s and returns nil.
func (e *Engine) Exchange(c *Comm, send, receive *Transfer, replace bool, s *Status) *Request {
	switch {
	case send.Rank != ProcNull && !e.TryWithoutRequest(c, send, nil):
		return e.startExchange(c, send, receive, replace, true)
	case e.TryWithoutRequest(c, receive, s):
		return nil
	}
	return e.StartBlocking(c, receive)
}

// StartExchange starts a valid send and receive as one request, whose status is the receive's.
// With replace the two may have the same buffer.
func (e *Engine) StartExchange(c *Comm, send, receive *Transfer, replace bool) *Request {
	if e.TryWithoutRequest(c, send, nil) {
		send = nil
	}
	r := e.startExchange(c, send, receive, replace, false)
	if e.Net.on {
		e.Net.advanceInBackground(r)
	}
	return r
}

// startExchange takes a nil send for one that has gone already.
func (e *Engine) startExchange(c *Comm, send, receive *Transfer, replace, blocking bool) *Request {
	r := e.requests.start(exchange, c.Owner, receive.Caller)
	r.Key.Context = c.Context
	r.children = 1 // so that it does not complete before both have started
	if send != nil {
		child := r.adopt(e.Prepare(c, send))
		child.blocking = blocking
		if replace && receive.Rank != ProcNull {
			e.CopyData(child)
		}
		e.Start(child)
	}
	if !r.Status.cutShort() || r.Status.Failure == PeerFailed {
		e.Start(r.adopt(e.Prepare(c, receive)))
	}
	e.childEnded(r)
	return r
}

// newJoin returns a request that completes when the sends that are joined to it have, once childEnded has been called.
func (e *Engine) newJoin(owner int32, caller uintptr) *Request {
	r := e.requests.start(join, owner, caller)
	r.children = 1
	return r
}

// join makes r wait for a send that is under way. That stays its holder's.
func (r *Request) join(child *Request) {
	for child.parent != 0 { // an earlier join stands for it
		child = child.parent.Ptr()
	}
	if child != r {
		child.parent = raw.RefTo(r)
		r.children++
	}
}

// childCompleted passes what a child has found on to its parent.
func (e *Engine) childCompleted(child *Request) {
	r, s := child.parent.Ptr(), &child.Status
	switch {
	case r.mode == join:
		if s.cutShort() {
			r.Status.Failure, r.Status.Sent = s.Failure, s.Sent
		}
		r.Status.Cancelled, child.parent = s.Cancelled, 0
		e.complete(child)
		e.childEnded(r)
		return
	case r.Partitioned():
		r.parts.Ptr().childCompleted(child)
	case child.mode != Receive, s.cutShort(), r.Status.cutShort():
	case r.mode == exchange:
		r.Status = *s
	case s.Sent != s.Room:
		r.run.Ptr().mismatch(s.Source, s.Sent, s.Room)
	}
	if s.cutShort() && !r.Status.cutShort() {
		r.Status.Sent = s.Sent
		if s.Failure == PeerFailed && r.mode == exchange { // its other half goes on, since that peer may be waiting for it
			r.Status.Failure = PeerFailed
		} else {
			e.fail(r, s.Failure)
		}
	}
	e.Free(child)
	e.childEnded(r)
}

// childEnded counts one of r's children off.
func (e *Engine) childEnded(r *Request) {
	r.children--
	switch {
	case r.children > 0:
	case r.Partitioned():
		r.parts.Ptr().completeIfDone()
	case r.mode != collective:
		e.complete(r)
	case r.phase == awaitingChildren:
		e.suspend(r, runnable)
	}
}

// queueOf returns the queue of the compound requests in a phase, or nil if they have none.
func (e *Engine) queueOf(p phase) *list.List {
	switch p {
	case awaitingSegment:
		return &e.awaitingSegment
	case awaitingOperator:
		return &e.awaitingOperator
	case runnable:
		return &e.runnable
	}
	return nil
}

// suspend puts a compound request in a phase that has a queue.
//
//tutti:inline
func (e *Engine) suspend(r *Request, p phase) {
	r.phase = p
	e.queueOf(p).Push(&r.Node)
}

// resume takes it out again.
func (e *Engine) resume(r *Request) {
	e.queueOf(r.phase).Remove(&r.Node)
	r.phase = running
}

// runRunnable continues the compound requests that can go on. It ends every call that may complete a child.
//
//tutti:inline
func (e *Engine) runRunnable() {
	if !e.runnable.Empty() {
		e.runAllRunnable()
	}
}

func (e *Engine) runAllRunnable() {
	for r := list.First[Request](&e.runnable); r != nil; r = list.First[Request](&e.runnable) {
		e.resume(r)
		switch {
		case r.mode != collective:
			r.parts.Ptr().postReceives()
		case r.run == 0: // its turn has come
			r.operation.Ptr().sequence.Ptr().beginCurrent()
		case e.Profile.On():
			e.Profile.resume(r)
		default:
			r.run.Ptr().interpret()
		}
	}
}
