package engine

import (
	"github.com/tutti-mpi/tutti/internal/rt/arena"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/device"
	"github.com/tutti-mpi/tutti/internal/rt/packet"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Messages from and to device memory, by way of the host. A short send is copied to pinned memory, and is then like any other.
// A long one is a rendezvous in Data packets, where each side's GPU copies one chunk while the link moves another.
// Between two devices on a node, device_ipc.go goes first, and between nodes an RDMA read does, if the fabric will register the memory.

const stagingChunk = 256 << 10

// staging is the memory that a transfer on a device holds until it completes. It lives in the arena.
type staging struct {
	host     hostMemory
	offer    device.Offer
	offered  bool
	scratch  device.Block // on the device, for a packed copy that the RTS offers, or for chunks
	chunks   chunks
	original buffer.Buffer // the request's own buffer, if that has been replaced by a copy
	// Of a long send, the bytes that are in the host memory, and those whose copy has been started:
	ready, started int
}

// hostMemory is pinned if there is room for that, and otherwise in the arena.
type hostMemory struct {
	addr   uintptr
	size   int
	pinned device.Block
}

func (m *hostMemory) allocate(memory *arena.Arena, near uintptr, n int) {
	m.pinned, m.size = device.Pinned(near, n), n
	m.addr = m.pinned.Addr
	if m.addr == 0 {
		m.addr = memory.Alloc(n)
	}
}

func (m *hostMemory) free(memory *arena.Arena) {
	if m.pinned.Addr != 0 {
		m.pinned.Free()
	} else if m.size > 0 {
		memory.Free(m.addr, m.size)
	}
	m.size = 0
}

// chunk returns where the chunk of a message of so many bytes that holds offset is staged. Chunks take turns in two halves.
func (m *hostMemory) chunk(offset, length int) (start int, b buffer.Buffer) {
	start = offset - offset%stagingChunk
	return start, buffer.Bytes(m.addr+uintptr(start%(2*stagingChunk)), min(stagingChunk, length-start))
}

func (e *Engine) stagingOf(r *Request) *staging {
	if !r.hasStaging {
		r.hasStaging, r.staging = true, raw.RefTo(arena.New[staging](&e.memory))
		*r.staging.Ptr() = staging{}
	}
	return r.staging.Ptr()
}

// stagingThroughHost is stagingOf for a rendezvous in Data packets.
func (e *Engine) stagingThroughHost(r *Request) *staging {
	s := e.stagingOf(r)
	if s.host.size == 0 {
		s.host.allocate(&e.memory, r.buffer.Addr(), min(r.length, 2*stagingChunk))
	}
	return s
}

// endStaging is part of completing a request.
func (e *Engine) endStaging(r *Request) {
	s := r.staging.Ptr()
	if s.original.Size() > 0 {
		r.buffer = s.original
	} else if s.host.size > 0 && r.Status.cutShort() {
		device.Wait(r.buffer.Addr()) // a chunk may be on its way
	}
	s.host.free(&e.memory)
	s.scratch.Free()
	arena.Delete(&e.memory, s)
	r.hasStaging = false
}

// check records a failure of the driver's in a request, which still runs its protocol to the end. It reports whether all is well.
func (r *Request) check(result device.Result) bool {
	if result != 0 {
		r.Status.Failure = DeviceFailed
	}
	return !r.Status.cutShort()
}

// sendFromDevice is send for a buffer on a device. If it cannot be read, nothing is sent.
func (e *Engine) sendFromDevice(r *Request) {
	l, size := e.link(r.peer), r.buffer.Size()
	if size <= stagingChunk && !l.offersDevice(size) && !r.Status.cutShort() {
		s := e.stagingOf(r)
		s.host.allocate(&e.memory, r.buffer.Addr(), size)
		s.original, r.buffer = r.buffer, buffer.Bytes(s.host.addr, size)
		r.check(device.Copy(r.buffer, s.original))
	}
	if r.Status.cutShort() {
		e.complete(r)
	} else if r.buffer.OnDevice() {
		e.queueSend(l, r)
	} else {
		e.sendFromHost(r)
	}
}

// advanceStaged is advanceData for a buffer on a device.
func (l *link) advanceStaged(r *Request) bool {
	if s := l.engine.Ptr().stagingOf(r); s.inChunks(r) {
		return l.sendChunk(r, s)
	}
	s := l.engine.Ptr().stagingThroughHost(r)
	if r.moved == s.ready {
		if s.started == s.ready {
			s.startChunk(r)
		}
		s.ready = s.started
		if r.check(device.Wait(r.buffer.Addr())) && s.started < r.length {
			s.startChunk(r)
		}
		if r.Status.Failure == DeviceFailed { // after any other failure the receiver still gets the whole message
			l.moving.Remove(&r.Node)
			r.phase = queuedDataEnd
			l.addToBacklog(r)
			return true
		}
	}
	start, chunk := s.host.chunk(r.moved, r.length)
	return l.movedData(r, l.sendData(r.remoteID, chunk, r.moved-start))
}

func (s *staging) startChunk(r *Request) {
	start, chunk := s.host.chunk(s.started, r.length)
	r.check(device.Start(chunk, r.buffer.Part(start, chunk.Size())))
	s.started += chunk.Size()
}

// write stores a whole message of n bytes in a receive's buffer.
//
//tutti:inline
func (r *Request) write(payload uintptr, n int) {
	if r.buffer.OnDevice() {
		r.writeToDevice(payload, n)
	} else {
		r.buffer.Write(payload, 0, n)
	}
}

//go:noinline
func (r *Request) writeToDevice(payload uintptr, n int) {
	r.check(device.Copy(r.buffer, buffer.Bytes(payload, n)))
}

// stageData takes the next n bytes of a rendezvous message for a buffer on a device.
func (e *Engine) stageData(r *Request, payload uintptr, n int) {
	s, addr := e.stagingThroughHost(r), r.buffer.Addr()
	for at, end := r.moved, r.moved+n; at < end; {
		start, chunk := s.host.chunk(at, r.length)
		piece := min(end, start+chunk.Size()) - at
		chunk.Write(payload+uintptr(at-r.moved), at-start, piece)
		at += piece
		// The wait for the chunk before frees the half that the next one needs.
		if at == start+chunk.Size() && r.check(0) && (start == 0 || r.check(device.Wait(addr))) {
			r.check(device.Start(r.buffer.Part(start, chunk.Size()), chunk))
		}
	}
	if r.moved+n == r.length {
		r.check(device.Wait(addr))
	}
}

// handleDataEnd completes a receive that gets no more Data packets.
func (l *link) handleDataEnd(end *packet.DataEndBody) {
	r := l.engine.Ptr().requests.at(end.ReceiveID)
	r.Status.Failure = PeersDeviceFailed
	l.endData(r)
}
