package engine

import (
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/cancelflag"
	"github.com/tutti-mpi/tutti/internal/rt/counters"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/match"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Status is how a request ended.
type Status struct {
	Source, Tag int32
	Bytes       int // received
	Sent        int // the length of the message, which Bytes falls short of if it did not fit
	Room        int // what the buffer could hold
	Cancelled   bool
	Failure     Failure
}

// EmptyStatus returns the status of a request that received nothing.
func EmptyStatus() Status { return Status{Source: AnySource, Tag: AnyTag} }

// Failed reports whether the request needs the core, which alone words errors.
func (s *Status) Failed() bool { return s.Failure != NoFailure }

// clear is *s = EmptyStatus(), which the compiler would build on the stack and copy.
func (s *Status) clear() {
	*s = Status{}
	s.Source, s.Tag = AnySource, AnyTag
}

// match records that a message of the given size has met a buffer.
//
//tutti:inline
func (s *Status) match(key match.Key, size int, b *buffer.Buffer) {
	room := b.Size()
	s.Source, s.Tag = key.Source, key.Tag
	s.Bytes, s.Sent, s.Room = min(size, room), size, room
	s.Cancelled, s.Failure = false, NoFailure
	if size > room || b.EndsInElement(size) {
		s.Failure = SizeMismatch
	}
}

// Mode is what a request does.
type Mode uint8

// The modes.
const (
	Standard    Mode = iota // a send that may be buffered
	Synchronous             // a send that completes only once matched
	Receive
	Buffered       // a send that completes at once, and leaves a copy to another request
	control        // sends a Cancel, a CancelAck or a notice
	collectiveSend // a send within a collective
	generalized    // the program completes it
	task           // a worker completes it
	agreement      // see agreement.go

	// A compound request has others as its children, and completes after them:
	collective // runs a plan
	exchange   // a send and a receive
	join       // the end of several sends
	partitionedSend
	partitionedReceive
)

// phase is where a request has got to.
type phase uint8

const (
	unused      phase = iota // in the pool
	inactive                 // made, but not started
	interrupted              // see Request.Interrupted
	complete
	posted    // a receive, waiting for its message
	probed    // not a receive yet: holds a message that a matched probe took
	running   // a compound request, or one that others complete
	postponed // a collective that waits for its consistency check

	// A collective whose plan has stopped, or a partitioned receive that can post its parts:
	awaitingTurn // in its Sequence; its plan has not begun
	awaitingChildren
	awaitingSegment
	awaitingOperator
	runnable

	// From here on a request has a link. It waits for the peer:
	awaitingReply // to its RTS: a CTS, a FIN or a CancelAck
	awaitingData  // a receive that has sent its CTS
	readingRDMA
	// It is in the link's backlog, to send a packet:
	queuedSend // Eager or RTS
	queuedCTS
	queuedFIN
	queuedDataEnd
	queuedChunkAck
	queuedCancel
	queuedCancelAck
	queuedNotice
	// It is among the link's moving requests:
	sendingData
	readingCMA
)

// Request is one send, receive or collective. It lives in the engine's arena.
type Request struct {
	match.Entry // its Node is in the one queue that its phase names, if any
	phase       phase
	mode        Mode
	flags
	id     uint32
	peer   int32 // whom a send goes to, or a receive names; or ProcNull, or AnySource
	rank   int32 // the peer's in the communicator
	Owner  int32 // the communicator's, by which a binding finds the error handler
	buffer buffer.Buffer
	Status Status

	parent  raw.Ref[Request] // the compound request that this is a child of, or nil
	sleeper raw.Ref[sleeper] // that waits for it, or nil
	link    raw.Ref[link]

	// In a rendezvous:
	length, moved int              // bytes to move, and those that have
	remoteID      uint32           // the number of the peer's request
	remoteAddr    uintptr          // of the sender's buffer, for CMA
	registration  uintptr          // of a send's buffer with the fabric, or 0
	staging       raw.Ref[staging] // if hasStaging

	children  int32               // of a compound request, that are not complete
	run       raw.Ref[run]        // of a collective that is under way
	operation raw.Ref[operation]  // of a collective, if ownsOperation
	parts     raw.Ref[partitions] // of a partitioned request
	message   raw.Ref[unexpected] // of a probed one

	session BufferOwner           // of a persistent buffered send
	copied  raw.Ref[BufferedSend] // if buffered

	// Caller is the return address of the call that made the request.
	Caller uintptr
	reason counters.Reason
}

// flags are cleared when a request is made.
type flags struct {
	cancelFlag      cancelflag.Flag // that its RTS names, until that is answered
	held            bool            // a caller has the request
	blocking        bool            // its caller is waiting already
	ownsOperation   bool
	cancelRequested bool // the receiver has been asked to drop its RTS
	// Persistent keeps a finished request for another Start.
	Persistent bool
	// Managed marks a request for which the core holds more; direct calls leave it alone.
	Managed bool
	completionFlags
}

// completionFlags ask for more work when the request completes. They fill one word, so that one test covers them.
type completionFlags struct {
	freed         bool // it was freed while under way
	abandoned     bool // it counts among the FreedReceives
	inBackground  bool // the progress thread is to advance it
	ownsBuffer    bool // its buffer is a copy in the arena, until it completes
	hasStaging    bool
	needsAck      bool // it moves the data of an RMA operation at the target
	checksReports bool // see ExpectFailures
	buffered      bool // it sends the copy of a buffered send
}

// ID returns the request's number, which is below MaxRequests and is reused once it is freed.
func (r *Request) ID() uint32 { return r.id }

// Active reports whether the request has been started and not yet finished.
func (r *Request) Active() bool { return r.phase >= interrupted }

// Done reports whether a wait for the request would return at once.
func (r *Request) Done() bool { return r.phase <= complete }

// Probed reports whether the request stands for a message from MatchProbe.
func (r *Request) Probed() bool { return r.phase == probed }

// Collective reports whether the request runs a plan, or is an agreement.
func (r *Request) Collective() bool { return r.mode == collective || r.mode == agreement }

func (r *Request) compound() bool { return r.mode >= collective }

// PartialElement returns the datatype, if it has gaps, of a receive whose message ended within one of its elements.
func (r *Request) PartialElement() *datatype.Type {
	if r.buffer.EndsInElement(r.Status.Sent) {
		return r.buffer.Layout()
	}
	return nil
}

// otherEnd returns the peer that a send or receive depends on, or a negative number if it has none yet or is no such request.
func (r *Request) otherEnd() int32 {
	switch {
	case r.phase >= awaitingReply:
		return r.link.Ptr().peer
	case r.mode > collectiveSend:
		return AnySource
	}
	return r.peer
}

// sends reports whether MPI_Finalize must wait for the request if the program frees it.
func (r *Request) sends() bool {
	if r.mode == control {
		return r.cancelFlag == 0 // with a flag, the send is cancelled already
	}
	return !r.buffered && r.mode != Receive && r.mode != partitionedReceive && r.mode != generalized && r.mode != agreement
}

// Request returns the request with the given number, or nil if no caller holds such a one.
//
//tutti:inline
func (e *Engine) Request(id uint32) *Request {
	if id < e.requests.made {
		if r := e.requests.at(id); r.held {
			return r
		}
	}
	return nil
}

// Free gives a request up. One that is under way goes on, and is freed when it completes.
//
//tutti:inline
func (e *Engine) Free(r *Request) {
	if r.id == AlwaysComplete {
		return
	}
	r.held = false
	if !r.Done() {
		r.freed = true
		if r.sends() {
			e.freedSends++
		}
		return
	}
	p := &e.requests
	p.used--
	if p.used < p.trimBelow { // while r does not yet look unused, since its caller may read it
		p.trim()
	}
	if r.ownsOperation {
		r.operation.Ptr().free()
	}
	r.buffer.Release()
	r.phase = unused
	r.Next, p.spare = p.spare, raw.RefTo(&r.Node)
}

// Abandon counts a receive that the program is about to free among the FreedReceives, if it is unmatched. One on
// a predefined communicator is left out: MPI_Finalize waits for all ranks, so it needs no count.
func (e *Engine) Abandon(r *Request) {
	r.uninterrupt()
	if r.phase == posted && r.Key.Context != match.WorldContext && r.Key.Context != match.SelfContext {
		r.abandoned = true
		e.freedReceives++
	}
}

// Finish ends a request that is done: a persistent one becomes inactive, and any other is freed.
//
//tutti:inline
func (e *Engine) Finish(r *Request) {
	if r.Persistent {
		r.phase = inactive
		r.Status.clear()
	} else {
		e.Free(r)
	}
}

// StartGeneralized starts a request that only CompleteGeneralized completes.
func (e *Engine) StartGeneralized() *Request { return e.requests.start(generalized, 0, 0) }

// CompleteGeneralized completes such a request, once.
func (e *Engine) CompleteGeneralized(r *Request) { e.complete(r) }

// complete is where every request ends, whether it has succeeded, been cancelled or failed.
//
//tutti:inline
func (e *Engine) complete(r *Request) {
	r.phase = complete
	if r.completionFlags == (completionFlags{}) && r.parent == 0 && r.sleeper == 0 {
		e.sleepers.signalEvent()
	} else {
		e.afterCompletion(r)
	}
}

func (e *Engine) afterCompletion(r *Request) {
	if r.hasStaging {
		e.endStaging(r)
	}
	if r.ownsBuffer {
		r.ownsBuffer = false
		e.memory.Free(r.buffer.Addr(), r.buffer.Size())
	}
	if r.parent != 0 {
		e.childCompleted(r)
		return
	}
	if r.buffered {
		e.bufferedSendLeft(r)
	}
	if r.checksReports && !r.freed {
		e.RMA.takeFailures(r)
	}
	if r.inBackground {
		r.inBackground = false
		e.Net.background--
	}
	if r.sleeper != 0 {
		e.sleepers.wake(r.sleeper.Ptr())
	}
	e.sleepers.signalEvent()
	if !r.freed {
		return
	}
	if r.sends() {
		e.freedSends--
	}
	if r.abandoned {
		e.freedReceives--
	}
	if r.needsAck {
		e.RMA.acknowledge(r)
	}
	e.Free(r)
}
