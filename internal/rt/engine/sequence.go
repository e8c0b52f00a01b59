package engine

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/arena"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/list"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/shmcoll"
)

// Sequence is a series of collectives that all ranks start in the same order, and that can therefore share collective
// segments: a communicator's blocking calls, its non-blocking ones, or the starts of one persistent request. It lives in the arena.
//
// The ranks exchange their segments in the background. The core decides when the blocking calls do so and take them up.
// The other sequences count their calls, and never wait: from a fixed call on, each call is queued until the exchange and the calls before it are over.
type Sequence struct {
	engine raw.Ref[Engine]
	number int // within its communicator
	users  int // the communicator, and operations
	calls  int

	view     raw.Ref[shmcoll.View] // nil if the rank has no segment
	offers   uintptr               // during the exchange, a shmcoll.Offer for each rank
	shares   bool                  // every rank that needs a segment has one
	levels   bool                  // some rank has offered its segment with Levels set
	onDevice bool                  // a long call has had a buffer on a device: on this rank before the exchange, and on any after it
	failed   bool                  // a call has failed, so the ranks may have counted rounds differently

	current raw.Ref[Request] // the exchange or the queued call that is under way, or nil
	waiting list.List
}

// The numbers of a communicator's sequences.
const (
	BlockingSequence = iota
	NonblockingSequence
	firstPersistentSequence
)

const (
	// InitialCalls is how many calls pass before segments are set up, so that a communicator or request that is little used costs nothing more.
	InitialCalls = 3
	// Slack is how many calls a rank may run ahead of the exchange of segments, or of another of the library's own collectives.
	Slack = 32
)

// NewSequence returns a sequence with one user.
func (e *Engine) NewSequence(number int) *Sequence {
	s := arena.New[Sequence](&e.memory)
	*s = Sequence{engine: raw.RefTo(e), number: number, users: 1}
	return s
}

// Release counts a user off. After the last, the segment goes back to the pool.
//
//tutti:inline
func (s *Sequence) Release() {
	s.users--
	if s.users == 0 {
		s.retireView()
		arena.Delete(&s.engine.Ptr().memory, s)
	}
}

func (s *Sequence) retireView() {
	if s.view != 0 {
		s.engine.Ptr().Segments.Retire(s.view.Ptr())
		s.view = 0
	}
}

// Exchange returns the request of the exchange while that is under way, and otherwise nil.
func (s *Sequence) Exchange() *Request {
	if s.offers == 0 {
		return nil
	}
	return s.current.Ptr()
}

// Segments returns the outcome of the exchange. The view is nil on a rank that is alone on its node.
func (s *Sequence) Segments() (view raw.Ref[shmcoll.View], shares bool) { return s.view, s.shares }

// Levels reports, once the exchange is over, whether any rank started it with levels set.
func (s *Sequence) Levels() bool { return s.levels }

const offerSize = int(unsafe.Sizeof(shmcoll.Offer{}))

// StartExchange reserves a segment, and starts to tell the other ranks where it is. The communicator has its ExchangePlan.
func (s *Sequence) StartExchange(c *Comm, aloneOnNode, levels bool) {
	e := s.engine.Ptr()
	s.offers = e.memory.Alloc(len(c.Peers) * offerSize)
	view, offer := (*shmcoll.View)(nil), shmcoll.Offer{}
	if !aloneOnNode {
		view, offer = e.Segments.Reserve()
	}
	offer.Levels, offer.OnDevice = levels, s.onDevice
	s.view, *raw.Index[shmcoll.Offer](s.offers, c.Rank) = raw.RefTo(view), offer
	call := Collective{Kind: plan.Allgather, InPlace: true, Out: ItemsOf(buffer.Region{Addr: s.offers, Count: offerSize, Type: datatype.Byte}, len(c.Peers))}
	r := e.newOperation(c, exchangeTag(s.number), nil, &call)
	r.operation.Ptr().sequence, s.current = raw.RefTo(s), raw.RefTo(r)
	s.users++
	c.users++
	e.exchanges++
	e.Free(e.runInternal(r, c.ExchangePlan))
}

// endExchange takes up the segments, unless some rank could not reserve one.
func (s *Sequence) endExchange(c *Comm) {
	e := s.engine.Ptr()
	s.shares = !s.failed
	for rank := range c.Peers {
		offer := raw.Index[shmcoll.Offer](s.offers, rank)
		s.shares, s.levels = s.shares && offer.Row >= 0, s.levels || offer.Levels
		s.onDevice = s.onDevice || offer.OnDevice
	}
	if s.failed && s.view != 0 {
		e.Segments.Abandon(s.view.Ptr())
		s.view = 0
	} else if !s.shares {
		s.retireView()
	} else if s.view != 0 {
		e.Segments.Attach(s.view.Ptr(), c.Peers, s.offers)
	}
	e.memory.Free(s.offers, len(c.Peers)*offerSize)
	s.offers = 0
	c.users--
	e.exchanges--
}

// count counts a call that does not block, and reports whether it is to be queued.
//
//tutti:inline
func (s *Sequence) count(o *operation) bool {
	s.calls++
	if s.calls <= InitialCalls+1 && o.call.OnDevice() && o.call.SizeClass() >= DeviceSizeClass {
		s.onDevice = true
	}
	if s.calls == InitialCalls+1 {
		s.StartExchange(o.comm.Ptr(), false, false)
	}
	return s.calls > InitialCalls+Slack
}

//tutti:inline
func (s *Sequence) enqueue(r *Request) {
	if s.current == 0 {
		s.current = raw.RefTo(r)
		s.beginCurrent()
	} else {
		r.phase = awaitingTurn
		s.waiting.Push(&r.Node)
	}
}

//tutti:inline
func (s *Sequence) beginCurrent() {
	r := s.current.Ptr()
	o := r.operation.Ptr()
	if s.failed && !r.Status.Failed() {
		r.Status.Failure = OutOfStep
	}
	if s.shares && (!s.onDevice || o.call.SizeClass() < DeviceSizeClass) {
		o.begin(r, o.cached.Ptr().Shared, s.view, nil)
	} else {
		o.begin(r, o.cached.Ptr().Plan, 0, nil)
	}
}

// endCurrent is called when the current request is about to complete. It makes the next runnable.
//
//tutti:inline
func (s *Sequence) endCurrent() {
	r := s.current.Ptr()
	// A v-collective that moves data takes the same rounds whatever its counts.
	if kind := r.operation.Ptr().call.Kind; r.Status.cutShort() || r.Status.Failed() && (!kind.IsVector() || kind.Reduces()) {
		s.failed = true
	}
	if s.offers != 0 {
		s.endExchange(r.operation.Ptr().comm.Ptr())
	}
	next := list.First[Request](&s.waiting)
	s.current = raw.RefTo(next)
	if next != nil {
		s.waiting.Remove(&next.Node)
		s.engine.Ptr().suspend(next, runnable)
	}
}
