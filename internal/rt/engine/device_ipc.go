package engine

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/device"
	"github.com/tutti-mpi/tutti/internal/rt/packet"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// A long message between two devices on a node is two copies on the GPU: the sender packs it into its scratch memory, which the
// receiver has mapped, and the receiver copies it from there. Normally the RTS offers the whole message, so the receiver needs no more of the sender.
//
//	whole                     in chunks
//	sender      receiver      sender        receiver
//	RTS ------>               RTS   ------>
//	    <------ FIN                 <------ CTS
//	                          Chunk ------>
//	                          Chunk ------>
//	                                <------ ChunkAck, for each
//
// It goes in chunks if the scratch memory has no room for it, or if it is very long and its sender has nothing else to do.
// Between two GPUs the sender packs one chunk while the receiver copies another. Processes that share a GPU take
// turns on it, and a turn costs more than most copies, so they have one long chunk at a time.
//
// If the receiver cannot map what is offered, or its buffer is in host memory, the message goes in Data packets.

// minOffered is the shortest message that is offered. A shorter one would gain less than it loses by not being eager.
const minOffered = 64 << 10

const offerBytes = int(unsafe.Sizeof(device.Offer{}))

// Devices is the engine's state for copies between devices.
type Devices struct {
	engine   *Engine
	mappings raw.Ref[device.Mappings] // nil until they are needed
}

// chunks is the state of a transfer in chunks.
type chunks struct {
	wanted, sharesGPU bool // as in the CTS
	// Of a send:
	size, space int // the bytes in a chunk, and in the scratch memory for one or two
	taken       int // the bytes that the receiver has finished with
}

// offersDevice reports whether a message of so many bytes on a device is to be offered.
func (l *link) offersDevice(size int) bool {
	return l.conn == 0 && size >= minOffered && !l.cannotMap && l.engine.Ptr().singleCopy
}

// offerDevice returns the address of the payload for a send's RTS, or 0 if it has none. It is called again if the ring has no room.
func (l *link) offerDevice(r *Request) uintptr {
	s := l.engine.Ptr().stagingOf(r)
	switch {
	case s.offered || !l.offersDevice(r.buffer.Size()):
	case l.toSelf() && r.buffer.Layout() == nil:
		s.offer.Base, s.offer.Length, s.offered = r.buffer.Addr(), r.buffer.Size(), true
	default:
		s.scratch, s.offered = device.OfferMessage(&s.offer, r.buffer, r.blocking && r.parent == 0)
	}
	if !s.offered {
		return 0
	}
	return raw.Addr(&s.offer)
}

func (l *link) toSelf() bool { return l.rings.Peer == l.engine.Ptr().Node.Own }

// acceptOffer starts to receive the message of an RTS that has an offer, into a buffer on a device.
func (l *link) acceptOffer(r *Request, offer *device.Offer) {
	addr, refusal := l.reach(offer, r.buffer.Addr())
	l.hasMapped = l.hasMapped || refusal == 0
	l.refusesOffers = !l.hasMapped
	next := queuedCTS
	switch {
	case refusal != 0:
	case offer.Length > 0:
		r.check(device.Copy(r.buffer, buffer.Bytes(addr, r.length)))
		next = queuedFIN
	default:
		l.engine.Ptr().stagingOf(r).chunks = chunks{wanted: true, sharesGPU: offer.SameGPU(r.buffer.Addr())}
	}
	l.queuePacket(r, next)
}

// reach returns a device address for the peer's offer. Unless that is the rank's own, it is in the context of the device address near.
func (l *link) reach(offer *device.Offer, near uintptr) (uintptr, device.Result) {
	if l.toSelf() {
		return offer.Base + uintptr(offer.Offset), 0
	}
	return l.engine.Ptr().Devices.Map(offer, l.peer, near)
}

// askForChunks adds to a receive's CTS what acceptOffer has decided.
func (s *staging) askForChunks(cts *packet.CTSBody) {
	cts.InChunks, cts.SharesGPU = s.chunks.wanted, s.chunks.sharesGPU
}

// noteCTS tells a send that the receiver has not taken its message from the RTS.
func (s *staging) noteCTS(cts *packet.CTSBody) {
	s.scratch.Free()
	s.chunks = chunks{wanted: cts.InChunks, sharesGPU: cts.SharesGPU}
}

// inChunks reports whether a send that is first among the moving requests goes in chunks. The first time, it finds them their space.
func (s *staging) inChunks(r *Request) bool {
	if c := &s.chunks; c.wanted && s.scratch.Addr == 0 {
		s.scratch, c.space = device.ChunkSpace(r.buffer.Addr(), r.length, c.sharesGPU)
		c.wanted, c.size = s.scratch.Addr != 0, c.space
		if !c.sharesGPU {
			c.size /= 2
		}
	}
	return s.chunks.wanted
}

// sendChunk packs and offers the next chunk of a message, and reports false if it must wait for the receiver.
func (l *link) sendChunk(r *Request, s *staging) bool {
	c := &s.chunks
	if r.moved == r.length || r.moved-c.taken == c.space {
		return false
	}
	h, payload := l.reserve(packet.Chunk, offerBytes)
	if h == nil {
		return false
	}
	addr, n := s.scratch.Addr+uintptr(r.moved%c.space), min(c.size, r.length-r.moved)
	r.check(device.Copy(buffer.Bytes(addr, n), r.buffer.Part(r.moved, n)))
	failed := r.Status.Failure == DeviceFailed // after any other failure the receiver still gets the whole message
	if failed {
		n = r.length - r.moved
	}
	r.moved += n
	s.offer.PointAt(addr, n)
	*packet.Body[packet.ChunkBody](h) = packet.ChunkBody{ReceiveID: r.remoteID, Failed: failed}
	*raw.At[device.Offer](payload) = s.offer
	l.commit(h)
	return true
}

// handleChunk copies the next chunk of a message to its receive.
func (l *link) handleChunk(chunk *packet.ChunkBody, offer *device.Offer) {
	r := l.engine.Ptr().requests.at(chunk.ReceiveID)
	if chunk.Failed {
		r.Status.Failure = PeersDeviceFailed
	} else if addr, refusal := l.reach(offer, r.buffer.Addr()); refusal != 0 { // the mapping has had to make room for others
		r.check(refusal.Recorded())
	} else {
		r.check(device.Copy(r.buffer.Part(r.moved, offer.Length), buffer.Bytes(addr, offer.Length)))
	}
	r.moved += offer.Length
	if r.phase == awaitingData { // or else the answer to the chunk before is still queued, and will cover this one too
		l.awaitingData--
		l.queuePacket(r, queuedChunkAck)
	}
}

// fillChunkAck returns the receive's next phase.
func (l *link) fillChunkAck(r *Request, ack *packet.ChunkAckBody) phase {
	*ack = packet.ChunkAckBody{Taken: r.moved, SendID: r.remoteID}
	if r.moved == r.length {
		l.engine.Ptr().incoming--
		return complete
	}
	l.awaitingData++
	return awaitingData
}

func (l *link) handleChunkAck(ack *packet.ChunkAckBody) {
	e := l.engine.Ptr()
	r := e.requests.at(ack.SendID)
	r.staging.Ptr().chunks.taken = ack.Taken
	if ack.Taken == r.length {
		l.moving.Remove(&r.Node)
		e.complete(r)
	}
}

// Map is device.Mappings.Map.
func (d *Devices) Map(offer *device.Offer, peer int32, near uintptr) (uintptr, device.Result) {
	if d.mappings == 0 {
		d.mappings = raw.Ref[device.Mappings](d.engine.memory.Permanent(int(unsafe.Sizeof(device.Mappings{}))))
	}
	return d.mappings.Ptr().Map(offer, peer, near)
}

// Unmap is device.Mappings.Drop.
func (d *Devices) Unmap(offer *device.Offer, peer int32) {
	if d.mappings != 0 {
		d.mappings.Ptr().Drop(offer, peer)
	}
}
