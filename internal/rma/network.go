package rma

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
)

// The origin's side of the Network route. The caller of each function here holds the engine's lock.

// large reports whether the transfer goes as one ordinary message, straight between the origin's buffer and the window.
func (x *transfer) large() bool {
	return !x.header.Atomic && x.size() > 2*rmaop.MaxBytes && x.Type.Dense(x.Count)
}

// sendTransfer starts a transfer to another node. If the call is request-based and not complete yet, it returns the engine's request.
func (w *Window) sendTransfer(t *target, x *transfer) (r *engine.Request, err error) {
	w.contact(t)
	b := bufferPool.Get().(*buffers)
	defer bufferPool.Put(b)
	if x.large() {
		r, err = w.sendLarge(t, x, b)
	} else {
		r, err = w.sendOperations(t, x, b)
	}
	if err == nil && x.Blocking {
		err = w.awaitReplies(t.outstanding, t.outstanding.requested())
		if err == nil && x.header.Fetch {
			err = w.takeRangeError(t.rank)
		}
	}
	if r != nil && (!x.WantRequest || err != nil) {
		w.Engine.Free(r)
		r = nil
	}
	return r, err
}

// sendOperations sends a transfer as operations that carry their data. For a request-based call that fetches, it returns the last receive.
func (w *Window) sendOperations(t *target, x *transfer, b *buffers) (*engine.Request, error) {
	for done := 0; done < x.size(); {
		if err := w.awaitRoom(t, x.Caller); err != nil {
			return nil, err
		}
		o := x.nextOperation(b, done, rmaop.MaxBytes)
		if !o.Fetch {
			w.send(t, &o, 0, o.Size())
			done += o.Bytes
			continue
		}
		r := w.receive(x.result.Part(done, o.Bytes), t.rank, engine.ReplyTag, x.Caller)
		w.send(t, &o, 0, o.Size()+o.Bytes)
		done += o.Bytes
		if done == x.size() && x.WantRequest { // the program may free r, so a flush needs another reply to wait for
			w.requestAck(t, rmaop.NoOp, x.KeepAlive, x.Caller)
			return r, nil
		}
		t.outstanding.expect(r, x.KeepAlive)
	}
	return nil, nil
}

// sendLarge has the target post the other side of a message that carries the data, and returns the request of this side.
func (w *Window) sendLarge(t *target, x *transfer, b *buffers) (*engine.Request, error) {
	if err := w.awaitRoom(t, x.Caller); err != nil {
		return nil, err
	}
	out, c := t.outstanding, &w.Local.Comm
	out.largeCount++
	tag := engine.LargeTag + 2*(out.largeCount%(engine.MaxTag/4))
	message := engine.Transfer{Buffer: x.origin, Rank: t.rank, Tag: tag, Caller: x.Caller}
	b.runs[0] = rmaop.Run{At: x.offset + x.Type.TrueLB(), Size: x.size()}
	o := rmaop.Operation{Header: rmaop.Header{Code: rmaop.Receive, Runs: 1, Bytes: x.size()}, List: raw.Addr(&b.runs)}
	if x.Kind == Get {
		o.Code = rmaop.Send
		message.Mode = engine.Receive
		message.Buffer = x.result.Part(0, x.size())
	}
	ack := w.Engine.RMA.BeginAs(c, &engine.Transfer{Mode: engine.Receive, Rank: t.rank, Tag: tag + 1, Caller: x.Caller}, c.Rank)
	w.send(t, &o, tag, rmaop.MaxBytes)
	out.expect(ack, x.KeepAlive)
	out.afterLastLarge = out.requested()
	return w.Engine.RMA.BeginAs(c, &message, c.Rank), nil
}

// takeRangeError receives a rank's reports of operations outside its attached memory, and returns the error for the first, if any.
func (w *Window) takeRangeError(rank int) (err error) {
	for w.Flavor == Dynamic {
		if _, found := w.Engine.Probe(&w.Local.Comm, &engine.Transfer{Mode: engine.Receive, Rank: rank, Tag: engine.RangeErrorTag}, false); !found {
			break
		}
		b := bufferPool.Get().(*buffers)
		// The report is an eager message that has arrived, so this receive completes at once.
		w.Engine.Free(w.receive(buffer.Bytes(raw.Addr(&b.runs), int(unsafe.Sizeof(b.runs[0]))), rank, engine.RangeErrorTag, 0))
		if err == nil {
			err = w.rangeError(rank, b.runs[0])
		}
		bufferPool.Put(b)
	}
	return err
}
