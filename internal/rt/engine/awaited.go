package engine

import "github.com/tutti-mpi/tutti/internal/rt/raw"

// Awaited is one thing that a sleeping rank waits for.
type Awaited struct {
	Kind    AwaitedKind
	Peer    int32 // or AnySource
	Rank    int32 // the peer's in the communicator, in a transfer
	Tag     int32
	Context uint64
	Bytes   int     // of a send
	Caller  uintptr // that started it
	// A message has come from the peer that differs in just one of these:
	Near        bool
	NearTag     int32
	NearContext uint64
}

// AwaitedKind says which fields of an Awaited count.
type AwaitedKind uint8

// The kinds.
const (
	AMessage   AwaitedKind = iota
	AReceive               // to match its send
	AMember                // of a collective
	AProgram               // to complete a generalized request
	APartition             // for the program to mark as ready
)

// mostSearched bounds the requests that a note looks through, since it delays a sleep.
const mostSearched = 512

// focus is what a wait for the next event is really for. It holds until that event.
type focus struct {
	until   uint64
	request raw.Ref[Request] // or else a message:
	key     key
	peer    int32
}

// ExpectMessage says that the caller will wait for events until a valid probe succeeds.
func (e *Engine) ExpectMessage(c *Comm, t *Transfer) {
	f := &e.noting.focus
	f.until, f.request, f.key, f.peer = e.events+1, 0, c.key(t), AnySource
	if t.Rank >= 0 {
		f.peer = c.Peers[t.Rank]
	}
}

// Expect says that the caller will wait for events until r is done.
func (e *Engine) Expect(r *Request) {
	e.noting.focus.until, e.noting.focus.request = e.events+1, raw.RefTo(r)
}

// describeGoal lists what a request waits for, and for any other goal all that is pending.
func (e *Engine) describeGoal(note *Note, g Goal) {
	whole := g.request
	if f := &e.noting.focus; whole == 0 && f.until == e.events+1 {
		whole = f.request
		if whole == 0 {
			e.describeMessage(note.add(AMessage, f.peer, f.key), f.key)
			return
		}
	}
	if r := whole.Ptr(); r != nil && r.mode == task {
		whole = 0
	} else if r != nil && r.mode != collective && r.mode != exchange && r.mode != joined {
		e.describeRequest(note, r)
		return
	}
	for n := first[run](&e.awaiting); n != nil && !note.full(); n = raw.At[run](uintptr(n.next)) {
		if whole == 0 || n.request == whole {
			n.describeShelf(note)
		}
	}
	for id := uint32(0); id < min(e.requests.made, mostSearched) && !note.full(); id++ {
		if r := e.requests.at(id); !r.Done() && (whole == 0 || r.parent != 0 && r.parent.Ptr().request == whole) {
			e.describeRequest(note, r)
		}
	}
}

func (note *Note) full() bool { return note.Count > len(note.Awaited) }

// add returns nil if there is no room.
func (note *Note) add(kind AwaitedKind, peer int32, k key) *Awaited {
	note.Count++
	if note.full() {
		return nil
	}
	a := &note.Awaited[note.Count-1]
	a.Kind, a.Peer, a.Rank, a.Tag, a.Context = kind, peer, k.source, k.tag, k.context&^1
	a.Bytes, a.Caller, a.Near = 0, 0, false
	return a
}

func (n *run) describeShelf(note *Note) {
	c, b := n.comm.Ptr(), n.board.Ptr()
	for rank := range b.shelves.n {
		if b.shelves.at(rank) == n.shelf.Ptr() {
			note.add(AMember, c.Peers[rank], key{context: c.Context})
			return
		}
	}
}

func (e *Engine) describeRequest(note *Note, r *Request) {
	var a *Awaited
	switch {
	case r.mode == generalized:
		note.add(AProgram, AnySource, key{})
	case r.Partitioned():
		a = e.describeParted(note, r)
	case r.parent != 0 && r.parent.Ptr().request.Ptr().Partitioned():
	case r.phase == running, r.phase == probed, r.phase == toRetract, r.phase == toRelease:
	case r.key.context&1 != 0:
		a = note.add(AMember, r.peer, r.key)
	case r.mode == Receive:
		a = note.add(AMessage, r.peer, r.key)
		e.describeMessage(a, r.key)
	default:
		a = note.add(AReceive, r.peer, r.key)
		if a != nil {
			a.Rank, a.Bytes = int32(r.order), r.data.size
		}
	}
	if a != nil && (r.parent == 0 || r.parent.Ptr().request.Ptr().mode == joined) {
		a.Caller = r.Caller
	} else if a != nil {
		a.Caller = r.parent.Ptr().request.Ptr().Caller
	}
}

// describeMessage looks among the oldest early messages for one that was perhaps meant.
func (e *Engine) describeMessage(a *Awaited, k key) {
	m := first[message](&e.early.all)
	for seen := 0; a != nil && m != nil && seen < shortWalk; m, seen = raw.At[message](uintptr(m.arrival.next)), seen+1 {
		fromPeer := a.Peer < 0 || e.peers.at(int(a.Peer)) == m.link.Ptr()
		if fromPeer && m.key.context&1 == 0 && (m.key.context == k.context) != (m.key.tag == k.tag || k.tag == AnyTag) {
			a.Near, a.NearTag, a.NearContext = true, m.key.tag, m.key.context
			return
		}
	}
}
