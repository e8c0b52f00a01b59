package engine

import (
	"github.com/tutti-mpi/tutti/internal/rt/agree"
	"github.com/tutti-mpi/tutti/internal/rt/arena"
	"github.com/tutti-mpi/tutti/internal/rt/list"
	"github.com/tutti-mpi/tutti/internal/rt/rankset"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// membership is what fault tolerance needs of a communicator, found by its context. It lives in the arena, since
// packets may name a communicator before this rank has made it, and after it has freed it. So that its late messages are dropped,
// one that has been revoked then goes into a revokedSet, and any other that has lost a member keeps its membership.
type membership struct {
	list.Node // among all of them
	chain     raw.Ref[membership]
	context   uint64

	// The members, of both groups in an intercommunicator. size is 0 while they are not known.
	rank, size int
	peers      uintptr // an array of int32: the communicator's own, or once that is released a copy
	released   bool
	ended      bool // all the rank's sessions have ended since it was registered, so its members may have exited
	awaited    bool // it was released while a receive from any source was posted, which a death must interrupt

	failed, acked int   // how many members are known to have failed, and how many of those the program has acknowledged
	lastFailed    int32 // the peer

	// See revoke.go:
	revoked, forwarded        bool
	told, unanswered, unaware rankset.Set

	// See agreement.go:
	machine raw.Ref[agree.Machine] // nil until needed
	current raw.Ref[Request]       // that the machine has been started for
	queued  list.List              // the requests after that
	closing bool
}

func (m *membership) peer(rank int) int32 { return *raw.Index[int32](m.peers, rank) }

// memberships is a hash table of them.
type memberships struct {
	all     list.List
	count   int
	awaited int                      // of them
	buckets arena.Vector[membership] // a power of two of them
	revoked revokedSet
}

// derivedContexts has the bits in which a communicator's other contexts differ from its own: see Comm.Context and headerContext.
const derivedContexts = 1<<62 | 1

// place returns the link of a chain that leads to a context's membership, or else the nil one at its end.
func (t *memberships) place(context uint64) *raw.Ref[membership] {
	context &^= derivedContexts
	at := t.buckets.Slot(int((context^context>>32)*raw.HashFactor>>32) & (t.buckets.Len - 1))
	for *at != 0 && at.Ptr().context&^derivedContexts != context {
		at = &at.Ptr().chain
	}
	return at
}

// find returns the membership for any of a communicator's contexts, or nil.
func (t *memberships) find(context uint64) *membership {
	if t.count == 0 {
		return nil
	}
	return t.place(context).Ptr()
}

// membership returns the one of a communicator's own context, and makes it if need be.
func (e *Engine) membership(context uint64) *membership {
	t := &e.memberships
	if m := t.find(context); m != nil {
		return m
	}
	if t.count == t.buckets.Len {
		t.buckets.Len = 0
		t.buckets.Grow(&e.memory, max(2*t.count, 8))
		for m := list.First[membership](&t.all); m != nil; m = list.Next[membership](&m.Node) {
			m.chain = 0
			*t.place(m.context) = raw.RefTo(m)
		}
	}
	m := arena.New[membership](&e.memory)
	*m = membership{context: context}
	m.revoked, m.forwarded = t.revoked.lookUp(context)
	*t.place(context) = raw.RefTo(m)
	t.all.Push(&m.Node)
	t.count++
	return m
}

// Memberships returns how many communicators the engine keeps anything of.
func (e *Engine) Memberships() int { return e.memberships.count }

// Register makes the members of an intracommunicator known. Its Peers stay alive until Unregister.
func (e *Engine) Register(c *Comm) {
	m := e.membership(c.Context)
	e.forgetMembers(m)
	m.rank, m.size, m.peers, m.released, m.ended = c.Rank, len(c.Peers), raw.Addr(&c.Peers[0]), false, false
	c.healthyAt, c.checkedAt = 0, 0
	if e.failures.peers.Len > 0 {
		e.countFailed(m)
	}
	e.forwardRevoke(m)
	e.Flush()
}

// Unregister says that the program has freed the communicator with a context.
func (e *Engine) Unregister(context uint64) {
	m := e.memberships.find(context)
	if m == nil || m.size == 0 || m.released {
		return
	}
	e.dropUnawaited()
	if e.FaultTolerant && e.awaitsAnySource(context) {
		m.awaited = true
		e.memberships.awaited++
	} else if m.machine == 0 && !m.revoked {
		e.dropMembership(m)
		return
	}
	own := e.memory.Alloc(4 * m.size)
	raw.Copy(own, m.peers, 4*m.size)
	m.peers, m.released = own, true
	e.advanceMembership(m)
	e.Flush()
}

// awaitsAnySource reports whether a receive from any source is posted in a context.
func (e *Engine) awaitsAnySource(context uint64) bool {
	for id := uint32(0); id < e.requests.made && !e.posted.Empty(); id++ {
		if r := e.requests.at(id); (r.phase == posted || r.phase == interrupted) && r.peer == AnySource && r.Key.Context == context {
			return true
		}
	}
	return false
}

// dropUnawaited drops the memberships that were kept for such receives, if those are over.
func (e *Engine) dropUnawaited() {
	t := &e.memberships
	for m, next := list.First[membership](&t.all), (*membership)(nil); m != nil && t.awaited > 0; m = next {
		next = list.Next[membership](&m.Node)
		if m.awaited && !e.awaitsAnySource(m.context) {
			m.awaited = false
			t.awaited--
			e.advanceMembership(m)
		}
	}
}

// advanceMembership sends what is due for a communicator, and drops a released one's membership once no peer needs it.
func (e *Engine) advanceMembership(m *membership) {
	e.forwardRevoke(m)
	if m.machine != 0 {
		e.advanceAgreements(m)
	}
	if m.released && !m.awaited && m.machine == 0 && m.unanswered.Next(0) < 0 {
		e.dropMembership(m)
	}
}

func (e *Engine) dropMembership(m *membership) {
	e.forgetMembers(m)
	t := &e.memberships
	if m.revoked {
		t.revoked.add(&e.memory, m.context, m.forwarded)
	}
	if m.revoked || m.failed == 0 {
		*t.place(m.context) = m.chain
		t.all.Remove(&m.Node)
		t.count--
		arena.Delete(&e.memory, m)
	}
}

func (e *Engine) forgetMembers(m *membership) {
	if m.size == 0 {
		return
	}
	if m.released {
		e.memory.Free(m.peers, 4*m.size)
	}
	m.size, m.released = 0, false
	m.told.Clear(&e.memory)
	m.unanswered.Clear(&e.memory)
	m.unaware.Clear(&e.memory)
}

// countFailed brings a membership up to date with the peers that have failed.
func (e *Engine) countFailed(m *membership) {
	m.failed = 0
	for rank := range m.size {
		if !e.HasFailed(m.peer(rank)) {
			continue
		}
		m.failed++
		m.lastFailed = m.peer(rank)
		m.unanswered.Remove(rank)
		if m.machine != 0 {
			m.machine.Ptr().Fail(rank)
		}
	}
}
