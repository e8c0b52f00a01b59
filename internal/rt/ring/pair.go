package ring

import (
	"sync/atomic"

	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/match"
	"github.com/tutti-mpi/tutti/internal/rt/node"
	"github.com/tutti-mpi/tutti/internal/rt/packet"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/sys"
)

// Pair is a rank's two rings with one peer. It lives in an arena.
type Pair struct {
	in     reader
	out    writer
	Peer   raw.Ref[node.RankBlock]
	node   raw.Ref[node.Node]
	bounce uintptr // where a buffer with gaps is packed for a distant reader
	prefetcher
}

// Open maps the rings with the rank at an index. A rank's pairs may share the buffer.BounceSize bytes at bounce.
func (p *Pair) Open(n *node.Node, index int, bounce uintptr) {
	out, in := n.MapRings(index)
	p.out.attach(out, n.Rings)
	p.in.attach(in, n.Rings)
	p.Peer = raw.RefTo(n.Block(index))
	p.node, p.bounce = raw.RefTo(n), bounce
}

// Close unmaps them.
func (p *Pair) Close() {
	sys.Unmap(uintptr(min(p.in.control, p.out.control)), p.node.Ptr().Rings.PairSize())
}

// CMAWords returns the shared words for copies from the peer and to it.
func (p *Pair) CMAWords() (in, out *atomic.Uint64) {
	return &p.in.control.Ptr().cma, &p.out.control.Ptr().cma
}

// Reserve returns a packet's header and where its payload goes, or nil if the ring is full. Commit must follow.
func (p *Pair) Reserve(kind packet.Kind, length int) (*packet.Header, uintptr) {
	return p.out.reserve(kind, length)
}

// Commit sends a reserved packet, and makes sure that the peer will see it.
//
//tutti:inline
func (p *Pair) Commit(h *packet.Header) {
	p.out.publish(h)
	peer := p.Peer.Ptr()
	if p.out.control.Ptr().polled.Load() == 0 {
		peer.SetPending(p.node.Ptr().Index)
	}
	if peer.Sleeper() != node.Nobody {
		p.node.Ptr().Wake(peer)
	}
	if slot := p.out.freeSlot(slotsAhead); slot != 0 {
		cpu.PrefetchForWrite(slot, 1)
	}
	if p.out.next%cpu.PrefetchBatch == 0 {
		p.prefetchBurst()
	}
}

// HasSlot reports whether the ring is known to have a free slot, without asking the reader.
func (p *Pair) HasSlot() bool { return p.out.hasSlot() }

// SendInline sends an eager message of at most packet.InlineLimit bytes. HasSlot has reported true.
//
//tutti:inline
func (p *Pair) SendInline(key match.Key, addr uintptr, size int) {
	h := p.out.slot()
	h.Set(packet.Eager, size)
	h.Key = key
	p.lastEager = 0
	if size == 8 {
		*raw.At[uint64](h.InlinePayload()) = *raw.At[uint64](addr)
	} else {
		raw.Copy(h.InlinePayload(), addr, size)
	}
	p.Commit(h)
}

// MaxPayload returns the longest payload of a packet, which is at least EagerLimit.
func (p *Pair) MaxPayload() int { return int(p.out.dataSize() / 4) }

// SendEager sends a message of at most MaxPayload bytes, and reports false if the ring is full.
//
//tutti:inline
func (p *Pair) SendEager(key match.Key, b *buffer.Buffer) bool {
	size := b.Size()
	h, payload := p.out.reserve(packet.Eager, size)
	if h == nil {
		return false
	}
	p.fill(payload, b, 0, size)
	h.Key = key
	p.Commit(h)
	p.lastEager = 0
	if size > packet.InlineLimit && size <= EagerLimit && !p.out.BypassesCache(size) {
		p.lastEager = cpu.WholeLines(size)
	}
	return true
}

// SendData sends some of a rendezvous message in Data packets, from offset on, and returns how many bytes.
func (p *Pair) SendData(receiveID uint32, message buffer.Buffer, offset int) int {
	// Several packets to a message let the receiver copy out while this side copies in.
	size := message.Size()
	chunk := max(cpu.WholeLines(size/8), 4<<10)
	if p.out.distant { // each packet costs a fence
		chunk *= 2
	}
	chunk = min(chunk, 32<<10, p.MaxPayload())
	end, start := offset, cpu.Ticks()
	for end < size && end-offset < 4*chunk {
		n := min(chunk, size-end)
		h, payload := p.out.reserve(packet.Data, n)
		if h == nil {
			break
		}
		p.fill(payload, &message, end, n)
		now := cpu.Ticks()
		*packet.Body[packet.DataBody](h) = packet.DataBody{ReceiveID: receiveID, Ticks: uint32(now - start)}
		p.Commit(h)
		end, start = end+n, now
	}
	return end - offset
}

// SetWantsRoom says whether the rank has something that waits for room. It then must try again before it
// sleeps: the reader reports and then reads this flag, so one of them sees the other.
func (p *Pair) SetWantsRoom(blocked bool) {
	if blocked {
		p.out.control.Ptr().wantsRoom.Store(1)
	} else {
		p.out.control.Ptr().wantsRoom.Store(0)
	}
}

// ReturnedCredits returns how many credits the peer has returned so far.
func (p *Pair) ReturnedCredits() uint64 { return p.out.control.Ptr().credits.Load() }

// ReturnCredits tells the peer how many credits this rank has returned so far.
func (p *Pair) ReturnCredits(total uint64) { cpu.Publish(&p.in.control.Ptr().credits, total) }

// Slots returns how many packets a ring holds.
func (p *Pair) Slots() uint32 { return p.in.slotMask + 1 }

// Peek returns the peer's next packet, or nil.
func (p *Pair) Peek() *packet.Header { return p.in.peek() }

// Payload returns the address of the payload of the packet that Peek has returned.
//
//tutti:inline
func (p *Pair) Payload(h *packet.Header) uintptr {
	if h.Inline() {
		return h.InlinePayload()
	}
	start, _ := p.in.place(h.Length())
	return p.in.address(start)
}

// Consume moves beyond the packet that Peek has returned.
//
//tutti:inline
func (p *Pair) Consume(h *packet.Header) {
	p.in.next++
	if !h.Inline() {
		_, p.in.position = p.in.place(h.Length())
	}
	if p.in.reportDue() && p.in.report() {
		p.node.Ptr().Wake(p.Peer.Ptr())
	}
}

// StartPolling tells the peer that it need not set its pending bit.
func (p *Pair) StartPolling() { p.in.control.Ptr().polled.Store(1) }

// StopPolling undoes StartPolling, and reports false if a packet has come that prevents it.
// The writer publishes and then reads the flag, so this clears the flag and then looks.
func (p *Pair) StopPolling() bool {
	p.in.control.Ptr().polled.Store(0)
	if p.Peek() != nil {
		p.StartPolling()
		return false
	}
	return true
}
