package engine

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/counters"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Status is how a request ended.
type Status struct {
	Source, Tag int32
	Bytes       int // received
	Sent        int // the length of the message, which Bytes falls short of if it did not fit
	Room        int // what the buffer could hold
	Cancelled   bool
	Mismatch    bool // the message was too long, or Ragged, or in a collective too short
}

// EmptyStatus returns the status of a request that received nothing.
func EmptyStatus() Status { return Status{Source: AnySource, Tag: AnyTag} }

// clear is *s = Empty(), which the compiler would build on the stack and copy.
func (s *Status) clear() {
	*s = Status{}
	s.Source, s.Tag = AnySource, AnyTag
}

// Mode is what a request does.
type Mode uint8

// The modes.
const (
	Standard    Mode = iota // a send that may be buffered
	Synchronous             // a send that completes only once matched
	Receive
	planned     // a send within a collective
	collective  // a whole plan
	exchange    // a send and a receive together
	partsOut    // a partitioned send
	partsIn     // a partitioned receive
	joined      // the end of several sends
	generalized // whatever the program likes
	task        // what a worker does: see worker_go.go
	trimmed     // marks a block of unused requests: see trim.go
)

// phase is where a request has got to.
type phase uint8

const (
	unused   phase = iota // in the pool
	inactive              // made, but not started
	complete
	posted   // a receive, waiting for its message
	offered  // a send, waiting for its receive
	accepted // a receive, waiting for chunks
	fetching // a receive, waiting for the fabric to read its message
	running  // a collective, an exchange or a generalized request
	probed   // not a transfer yet: holds a message that a matched probe took

	// In a link's backlog, to write a record:
	toSend    // eager or offer
	toAccept  // accept
	toConfirm // taken
	toRetract // retract
	toRelease // retracted

	// In a link's streams, to move data:
	toPush // through the ring
	toPull // out of the sender's memory
)

// Request is one send, receive or collective. It lives in the engine's memory.
type Request struct {
	chain
	phase      phase
	mode       Mode
	held       bool     // a caller has it, rather than the pool, a run or nobody
	detached   bool     // nobody will wait for it
	blocking   bool     // its caller is waiting already
	unwatched  bool     // it counts among the network's
	ownsData   bool     // its data is a copy in the arena, until it completes
	retracting bool     // the receiver has been asked to drop its offer
	abandoned  bool     // it counts among the FreedReceives
	decision   decision // of its offer, until that is answered
	// Persistent keeps a finished request for another Start.
	Persistent bool
	// Managed marks a request for which the core holds more; direct calls leave it alone.
	Managed bool
	id      uint32
	peer    int32 // whom a send goes to; ProcNull also for a receive from nobody
	remote  uint32
	// Owner is the communicator's, so that a door can find its error handler.
	Owner   int32
	key     key
	data    Data
	parent  raw.Ref[run]
	sleeper raw.Ref[sleeper]
	order   uint64 // among the posted receives that are indexed, else 0; in a send, the rank that it names
	Status  Status

	moved, wanted int     // bytes of an offered message
	source        uintptr // the offer's address, the probed message, or the handle of a send's Window
	link          raw.Ref[link]
	// Caller is the return address of the call that made the request.
	Caller uintptr
	reason counters.Reason
}

// ID returns the request's number, which is below MaxRequests and is reused once it is freed.
func (r *Request) ID() uint32 { return r.id }

// Active reports whether the request has been started and not yet finished.
func (r *Request) Active() bool { return r.phase >= complete }

// Done reports whether a wait for the request would return at once.
func (r *Request) Done() bool { return r.phase <= complete }

// Probed reports whether the request stands for a message from MatchProbe.
func (r *Request) Probed() bool { return r.phase == probed }

// PartialElement returns the datatype, if it has gaps, of a receive whose message ended within one of its elements.
func (r *Request) PartialElement() *datatype.Type {
	if t := r.data.layout.Ptr(); t != nil && r.data.ragged(r.Status.Sent) {
		return t
	}
	return nil
}

// Collective reports whether the request runs a plan.
func (r *Request) Collective() bool { return r.mode == collective }

const (
	// MaxRequests is the most requests that a rank can hold at once.
	MaxRequests = 1 << 26
	// Sent is the number of a request that is always complete, and that no Free ends.
	// It can stand for any number of sends that AtOnce has made.
	Sent        = 0
	shelfLength = 1 << 12
)

// requestPool numbers requests, so that peers and C handles can name them.
type requestPool struct {
	shelves vector[Request] // each holds shelfLength of them
	made    uint32
	spare   raw.Ref[chain]

	used, trimBelow uint32          // requests that are not spare, and how few make it worth giving pages back
	trimmed         vector[Request] // the first of each block whose pages have been
}

//go:nocheckptr
func (p *requestPool) at(id uint32) *Request {
	// Spelled out, so that its callers can be inlined.
	shelf := *(*uintptr)(unsafe.Add(nil, p.shelves.items+8*uintptr(id/shelfLength)))
	return (*Request)(unsafe.Add(nil, shelf+uintptr(id%shelfLength)*unsafe.Sizeof(Request{})))
}

func (e *Engine) newRequest(mode Mode) *Request {
	p := &e.requests
	if p.spare == 0 {
		e.growRequests()
	}
	r := raw.At[Request](uintptr(p.spare))
	p.spare, p.used = r.next, p.used+1
	r.phase, r.mode = inactive, mode
	r.held, r.detached, r.blocking, r.Persistent, r.Managed = true, false, false, false, false
	r.parent, r.data.layout = 0, 0
	return r
}

func (e *Engine) growRequests() {
	p := &e.requests
	if p.shelves.n-p.trimmed.n > manyRequestBlocks {
		p.trimBelow = p.used / 2
	}
	if p.trimmed.n > 0 {
		p.reviveRequests()
		return
	}
	if p.made == MaxRequests {
		die("tutti: a rank holds 67,108,864 requests, the most that it can: complete or free some\n")
	}
	if p.made%shelfLength == 0 {
		p.shelves.push(&e.memory, raw.At[Request](e.memory.fresh(shelfLength*int(unsafe.Sizeof(Request{})))))
	}
	r := p.at(p.made)
	r.id = p.made
	p.made++
	p.spare = raw.RefTo(&r.chain)
}

// Request returns the request with the given number, or nil if no caller holds such a one.
func (e *Engine) Request(id uint32) *Request {
	if id < e.requests.made {
		if r := e.requests.at(id); r.held {
			return r
		}
	}
	return nil
}

// Free gives a request up. One that is under way goes on, and is freed when it completes.
func (e *Engine) Free(r *Request) {
	if r.id == Sent {
		return
	}
	r.held = false
	if !r.Done() {
		r.detached = true
		if r.sends() {
			e.orphans++
		}
		return
	}
	e.requests.used--
	if e.requests.used < e.requests.trimBelow { // while r counts as in use, since its caller may yet read it
		e.trimRequests()
	}
	r.data.hold(-1)
	r.phase = unused
	r.next, e.requests.spare = e.requests.spare, raw.RefTo(&r.chain)
}

// Abandon counts a receive that the program is about to free among the FreedReceives, if it is unmatched. One on
// a predefined communicator is left out: MPI_Finalize waits for all ranks, so it needs no count.
func (e *Engine) Abandon(r *Request) {
	if r.phase == posted && r.key.context != WorldContext && r.key.context != SelfContext {
		r.abandoned = true
		e.abandoned++
	}
}

// FreedReceives returns how many abandoned receives are not complete.
func (e *Engine) FreedReceives() int { return e.abandoned }

func (r *Request) sends() bool {
	return r.mode != Receive && r.mode != partsIn && r.mode != generalized
}

// StartGeneralized starts a request that only CompleteGeneralized completes.
func (e *Engine) StartGeneralized() *Request {
	r := e.newRequest(generalized)
	r.phase, r.Owner, r.Status = running, 0, EmptyStatus()
	return r
}

// CompleteGeneralized completes such a request, once.
func (e *Engine) CompleteGeneralized(r *Request) {
	e.complete(r)
}

// Finish ends a request that is done: a persistent one becomes inactive, and any other is freed.
func (e *Engine) Finish(r *Request) {
	if r.Persistent {
		r.phase = inactive
		r.Status.clear()
	} else {
		e.Free(r)
	}
}

func (e *Engine) complete(r *Request) {
	r.phase = complete
	if r.ownsData {
		r.ownsData = false
		e.memory.free(r.data.addr, r.data.size)
	}
	if r.parent != 0 {
		e.stepDone(r)
		return
	}
	if r.unwatched {
		r.unwatched = false
		e.net.unwatched--
	}
	if r.sleeper != 0 {
		e.wake(r.sleeper.Ptr())
	}
	e.announce()
	if r.detached {
		if r.sends() {
			e.orphans--
		}
		if r.abandoned {
			r.abandoned = false
			e.abandoned--
		}
		if r.Owner == obeying {
			e.obeyed(r)
		}
		e.Free(r)
	}
}
