package engine

import (
	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// A receiver can pull a message straight from the sender's memory. It does so in
// pieces, from the front, and invites the sender of a long one to write pieces from
// the back meanwhile. They claim pieces through one shared word:
//
//	| which pull: 31 | the sender is writing: 1 | front: 16 | back: 16 |
//
// So the sender never writes to a buffer that is no longer lent: a claim succeeds
// only while its pull is open, and that stays open while a piece is being written.
type claims uint64

const (
	oneBack  claims = 1
	oneFront claims = 1 << 16
	writing  claims = 1 << 32
	onePull  claims = 1 << 33

	// sharedLeast is the shortest message that two cores copy faster than one.
	sharedLeast = 256 << 10
	// exchangedLeast is the shortest for which one copy fewer pays for the system call.
	exchangedLeast = 32 << 10
)

func (c claims) back() int    { return int(uint16(c)) }
func (c claims) front() int   { return int(uint16(c / oneFront)) }
func (c claims) pull() uint32 { return uint32(c / onePull) }

// span is a message in the memory of both ranks.
type span struct {
	local, remote uintptr
	size          int
}

// pieceSize is large enough to pay for a system call, and small enough that other work gets its turn.
func (s span) pieceSize() int {
	return max(min(max(s.size/16, sharedLeast/2), 4<<20), s.size>>15+1)
}

// copyPiece reads or writes piece i in the peer, and reports whether the kernel let it.
func (l *link) copyPiece(call uintptr, s span, i int) bool {
	at := i * s.pieceSize()
	return copyProcess(call, l.station.Ptr().pid, s.local+uintptr(at), s.remote+uintptr(at), min(s.pieceSize(), s.size-at))
}

// reachable reports whether the peer's memory can be read and written.
func (e *Engine) reachable(l *link) bool {
	if s := l.station.Ptr(); l.reach == untried && e.singleCopy {
		l.reach = fails
		token := e.memory.alloc(8)
		if copyProcess(unix.SYS_PROCESS_VM_READV, s.pid, token, s.tokenAddr, 8) && *raw.At[uint64](token) == s.token {
			l.reach = works
		}
		e.memory.free(token, 8)
	}
	return l.reach == works
}

// pull reads a piece of the link's oldest pull, and reports whether anything moved. If
// the kernel refuses, the message comes through the ring after all, as do later ones.
func (e *Engine) pull(l *link, r *Request) bool {
	word, s := &l.in.control.Ptr().claims, span{r.data.addr, r.source, r.wanted}
	if !l.pulling {
		e.openPull(l, r, s)
	}
	c := claims(word.Load())
	read := l.canRead(c)
	if read {
		if word.CompareAndSwap(uint64(c), uint64(c+oneFront)) && !l.copyPiece(unix.SYS_PROCESS_VM_READV, s, c.front()) {
			l.reach = fails
		}
		c = claims(word.Load())
	}
	switch {
	case l.canRead(c):
		return true
	case c&writing != 0:
		return read // the sender rings when it has done
	case !l.closePull(c):
		return true
	}
	r.phase = toConfirm
	if l.reach == fails {
		r.phase = toAccept
	}
	l.race.finish(r)
	l.streams.remove(&r.chain)
	l.backlog.push(&r.chain)
	return true
}

func (l *link) canRead(c claims) bool { return c.front() < c.back() && l.reach == works }

func (e *Engine) openPull(l *link, r *Request, s span) {
	word := &l.in.control.Ptr().claims
	c := claims(word.Load())&^(onePull-1) + onePull + claims((s.size+s.pieceSize()-1)/s.pieceSize())
	word.Store(uint64(c))
	l.pulling = true
	if s.size < sharedLeast || e.node.crowded() {
		return
	}
	if rec := l.out.reserve(inviteRecord, 0); rec != nil {
		rec.sender, rec.receiver, rec.addr, rec.size = r.remote, c.pull(), s.local, s.size
		e.publish(l, rec)
	}
}

// closePull refuses the sender any more pieces, if the word is still c and it is writing none.
func (l *link) closePull(c claims) bool {
	l.pulling = !l.in.control.Ptr().claims.CompareAndSwap(uint64(c&^writing), uint64(c&^(onePull-1)))
	return !l.pulling
}

// invitation is the pull that a sender may help with; none if its size is 0.
type invitation struct {
	span
	pull uint32
}

func (e *Engine) invited(l *link, rec *record) {
	if !l.unwritable && e.reachable(l) {
		l.invitation = invitation{span{e.requests.at(rec.sender).data.addr, rec.addr, rec.size}, rec.receiver}
		e.markBusy(l)
	}
}

// help writes a piece of the message that the peer is pulling, if one is left.
func (e *Engine) help(l *link) {
	word := &l.out.control.Ptr().claims
	c := claims(word.Load())
	if c.pull() != l.invitation.pull || c.front() >= c.back() || l.unwritable {
		l.invitation.size = 0
		return
	}
	if !word.CompareAndSwap(uint64(c), uint64(c-oneBack+writing)) {
		return
	}
	change := ^uint64(writing - 1) // takes it away
	if !l.copyPiece(unix.SYS_PROCESS_VM_WRITEV, l.invitation.span, c.back()-1) {
		l.unwritable = true
		change += uint64(oneBack)
	}
	word.Add(change)
	e.node.ring(l.station.Ptr())
}
