package direct

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// describe fills in t from a buffer, count, datatype, rank and tag, and reports whether they are valid.
func describe(t *engine.Transfer, c *engine.Comm, mode engine.Mode, a *[5]int, caller uintptr) bool {
	t.Mode, t.Rank, t.Tag, t.Caller = mode, a[3], a[4], caller
	if c == nil || !c.ValidRank(t) || !t.ValidTag() {
		return false
	}
	if size := handle.PlainSize(handle.Handle(a[2])); size > 0 && uint(a[1]) < 1<<32 && a[0] > 0 {
		t.Buffer = buffer.Bytes(uintptr(a[0]), a[1]*size)
		return true
	}
	r := region(a[0], a[1], a[2])
	if !r.Valid() {
		return false
	}
	t.Buffer = r.Buffer()
	return true
}

func standardSend(f *handle.Frame) bool { return sendTiny(f) || withLock(f) }

func standardIsend(f *handle.Frame) bool {
	if f.Args[6] == 0 || !sendTiny(f) {
		return withLock(f)
	}
	*raw.At[handle.Handle](uintptr(f.Args[6])) = sent
	return true
}

// sendTiny makes the commonest send without describing it.
func sendTiny(f *handle.Frame) bool {
	a := &f.Args
	c, size := comm(a[5]), handle.PlainSize(handle.Handle(a[2]))
	if c == nil || size == 0 || uint(a[1]) >= 1<<32 || a[0] <= 0 {
		return false
	}
	e := handle.Process.Load().Engine
	e.Lock()
	made := e.SendInline(c, a[3], a[4], uintptr(a[0]), a[1]*size)
	e.Unlock()
	return made
}

func send(e *engine.Engine, f *handle.Frame, mode engine.Mode) bool {
	var t engine.Transfer
	c := comm(f.Args[5])
	if !describe(&t, c, mode, (*[5]int)(f.Args[:]), f.Caller) {
		return false
	}
	return e.TryImmediate(c, &t, nil) || block(e, f, e.StartBlocking(c, &t), nil)
}

func receive(e *engine.Engine, f *handle.Frame) bool {
	var t engine.Transfer
	c := comm(f.Args[5])
	if !describe(&t, c, engine.Receive, (*[5]int)(f.Args[:]), f.Caller) || f.Args[6] == 0 {
		return false
	}
	var s engine.Status
	if e.TryImmediate(c, &t, &s) {
		status(f.Args[6]).Set(&s)
		return true
	}
	return block(e, f, e.StartBlocking(c, &t), status(f.Args[6]))
}

func start(e *engine.Engine, f *handle.Frame, mode engine.Mode) bool {
	var t engine.Transfer
	c := comm(f.Args[5])
	if !describe(&t, c, mode, (*[5]int)(f.Args[:]), f.Caller) || f.Args[6] == 0 {
		return false
	}
	id := uint32(engine.AlwaysComplete)
	if mode != engine.Standard || !e.TryImmediate(c, &t, nil) {
		id = e.Begin(c, &t).ID()
	}
	*raw.At[handle.Handle](uintptr(f.Args[6])) = handle.OfRequest(id)
	return true
}

func exchange(e *engine.Engine, f *handle.Frame) bool {
	var out, in engine.Transfer
	c := comm(f.Args[10])
	if !describe(&out, c, engine.Standard, (*[5]int)(f.Args[:]), f.Caller) ||
		!describe(&in, c, engine.Receive, (*[5]int)(f.Args[5:]), f.Caller) || f.Args[11] == 0 {
		return false
	}
	return block(e, f, e.StartExchange(c, &out, &in, false, true), status(f.Args[11]))
}

func probe(e *engine.Engine, f *handle.Frame, flag, to int) bool {
	t := engine.Transfer{Mode: engine.Receive, Rank: f.Args[0], Tag: f.Args[1], Caller: f.Caller}
	c := comm(f.Args[2])
	if c == nil || !c.ValidRank(&t) || !t.ValidTag() || flag == 0 || to == 0 {
		return false
	}
	for polled := false; ; polled = true {
		if found, ok := e.Probe(c, &t, false); ok {
			status(to).Set(&found)
			setFlag(flag, 1)
			return true
		}
		if flag != waiting && polled {
			setFlag(flag, 0)
			return true
		}
		if flag == waiting {
			e.WaitRecord.ExpectMessage(c, &t)
		}
		if !advance(e, f, flag == waiting) {
			return false
		}
	}
}

// advance waits for any event, or polls once. It reports false if a user's operator is due.
func advance(e *engine.Engine, f *handle.Frame, wait bool) bool {
	if wait {
		return e.WaitDirect(e.NextEvent(), f.Call())
	}
	return e.Poll()
}
