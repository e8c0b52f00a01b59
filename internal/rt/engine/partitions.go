package engine

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// A partitioned send is a row of ordinary messages, one for each of its partitions, in a context
// of their own. When the request is made a heading goes ahead, once, which says how it is divided.
// Headings match in the order in which requests were made, as the standard asks, and nobody waits
// for one: the receiver posts its receives at each start, or else when the heading comes.

// heading is what a partitioned receive learns of its sender.
type heading struct {
	context     uint64
	count, size int // of the partitions, and the bytes in each
}

// headingContext turns a communicator's context into that of its headings. It is odd, like all that are not the program's.
const headingContext = 1<<62 | 1

// parted is the state of a partitioned request, which has its address as its source.
type parted struct {
	run     // the parent of the transfers; only its chain and request count
	sender  heading
	heading bool // that is on its way
	mode    Mode // of the transfers
	peer    int32

	count, size int     // as in a heading, but on this side
	marks       uintptr // an int for each: whether it is ready, or how many of its bytes have come
	unready     int
	left        int // transfers of this round that are not complete
}

const partedSize = int(unsafe.Sizeof(parted{}))

func (r *Request) parted() *parted    { return raw.At[parted](r.source) }
func (p *parted) mark(which int) *int { return raw.Index[int](p.marks, which) }

// Partitioned reports whether the request was made by PreparePartitioned.
func (r *Request) Partitioned() bool { return r.mode == partsOut || r.mode == partsIn }

// Partitions returns how many such a request has, and whether it sends them.
func (r *Request) Partitions() (count int, sends bool) { return r.parted().count, r.mode == partsOut }

// PreparePartitioned makes an inactive request for a valid transfer without wildcards,
// in count > 0 equal parts. A send needs a context that nothing else uses.
func (e *Engine) PreparePartitioned(c *Comm, t *Transfer, count int, context uint64) *Request {
	r, p := e.Prepare(c, t), raw.At[parted](e.memory.alloc(partedSize))
	p.request, p.brief, p.mode, p.peer = raw.RefTo(r), false, t.Mode, r.peer
	p.count, p.size, p.marks = count, t.Data.size/count, e.memory.alloc(8*count)
	p.sender, p.heading = heading{context, p.count, p.size}, p.peer != ProcNull
	// Start looks for this mode only among the requests that have no peer, which spares all others.
	r.mode, r.peer, r.source, r.Persistent = partsOut, ProcNull, raw.Addr(p), true
	if t.Mode == Receive {
		r.mode = partsIn
	}
	if p.heading {
		k := key{r.key.context ^ headingContext, r.key.source, r.key.tag}
		e.startPart(p, k, Bytes(raw.Addr(&p.sender), int(unsafe.Sizeof(p.sender))))
		e.settle()
	}
	return r
}

func (e *Engine) startPart(p *parted, k key, data Data) {
	r := e.newRequest(p.mode)
	r.parent, r.held, r.key, r.data, r.peer = raw.RefTo(&p.run), false, k, data, p.peer
	r.data.hold(1)
	if p.mode == Receive {
		e.receive(r)
	} else {
		e.send(r)
	}
}

// partTag turns the number of a partition into a tag that is not the program's, and back.
func partTag(n int32) int32 { return AnyTag - 1 - n }

func (p *parted) key(which int) key {
	return key{p.sender.context, p.request.Ptr().key.source, partTag(int32(which))}
}

func (e *Engine) startPartitioned(r *Request) {
	p := r.parted()
	if p.peer == ProcNull {
		r.Status.Source = ProcNull
		e.complete(r)
		return
	}
	for i := range p.count {
		*p.mark(i) = 0
	}
	r.phase, r.reason.At = running, 0
	if r.mode == partsOut {
		p.unready, p.left = p.count, p.count
		return
	}
	if e.ledger != 0 {
		e.noteReceive(r.key, r.data.size)
	}
	if !p.heading {
		e.receiveParts(p)
	}
}

// receiveParts posts a receive for each of the sender's partitions, cut short where the buffer ends.
func (e *Engine) receiveParts(p *parted) {
	r := p.request.Ptr()
	r.Status.match(r.key, p.sender.count*p.sender.size, &r.data)
	p.left = p.sender.count
	for i := range p.sender.count {
		from := min(i*p.sender.size, r.data.size)
		e.startPart(p, p.key(i), r.data.Part(from, min(p.sender.size, r.data.size-from)))
	}
}

// Unready reports whether Ready may be given a partition of a partitioned send.
func (r *Request) Unready(which int) bool {
	p := r.parted()
	return r.Active() && uint(which) < uint(p.count) && (p.peer == ProcNull || *p.mark(which) == 0)
}

// Ready sends a partition that is Unready.
func (e *Engine) Ready(r *Request, which int) {
	if p := r.parted(); p.peer != ProcNull {
		*p.mark(which), p.unready = 1, p.unready-1
		e.startPart(p, p.key(which), r.data.Part(which*p.size, p.size))
		e.settle()
	}
}

// AdvancePartitions moves earlier partitions on, for a sender that may make no other call until its last is ready.
func (e *Engine) AdvancePartitions(r *Request) {
	if p := r.parted(); !r.Done() && p.left > p.unready {
		e.Advance()
	}
}

// Arrived reports whether a valid partition of a partitioned receive is in its buffer, or the request is not under way.
func (r *Request) Arrived(which int) bool {
	p := r.parted()
	return r.Done() || p.size > 0 && *p.mark(which) == p.size
}

// partDone takes a completed transfer off its partitioned request.
func (e *Engine) partDone(r, part *Request) {
	p, k, bytes := r.parted(), part.key, part.data.size
	e.Free(part)
	if k.context&1 != 0 {
		e.headingDone(r)
		return
	}
	if r.mode == partsIn {
		for at := int(partTag(k.tag)) * p.sender.size; bytes > 0; {
			n := min(bytes, p.size-at%p.size)
			*p.mark(at / p.size) += n
			at, bytes = at+n, bytes-n
		}
	}
	p.left--
	if p.left == 0 && !p.heading {
		e.complete(r)
	}
}

func (e *Engine) headingDone(r *Request) {
	p := r.parted()
	p.heading = false
	switch {
	case r.detached:
		e.freeParted(p)
		e.complete(r)
	case r.Done():
	case r.mode == partsIn:
		e.ready.push(&p.chain) // a link may be in the midst of its work
	case p.left == 0:
		e.complete(r)
	}
}

// FreePartitioned is Free for a partitioned request that is not under way. Its heading goes on, to keep later ones in order.
func (e *Engine) FreePartitioned(r *Request) {
	if p := r.parted(); p.heading {
		r.phase = running
	} else {
		e.freeParted(p)
	}
	e.Free(r)
}

func (e *Engine) freeParted(p *parted) {
	e.memory.free(p.marks, 8*p.count)
	e.memory.free(raw.Addr(p), partedSize)
}

func (e *Engine) describeParted(note *Note, r *Request) *Awaited {
	switch p := r.parted(); {
	case r.detached:
		return nil
	case r.mode == partsIn:
		return note.add(AMessage, p.peer, r.key)
	case p.unready > 0:
		return note.add(APartition, AnySource, r.key)
	default:
		a := note.add(AReceive, p.peer, r.key)
		if a != nil {
			a.Rank, a.Bytes = int32(r.order), r.data.size
		}
		return a
	}
}
