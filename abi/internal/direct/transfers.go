package direct

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/gocall"
)

// describe sets the buffer of t, and reports whether that and t's rank and tag are valid on c.
func describe(t *engine.Transfer, c *engine.Comm, buf uintptr, count int, datatype *handle.Datatype) bool {
	if !c.ValidRank(t) || !t.ValidTag() {
		return false
	}
	if size := int(datatype.PlainSize); size > 0 && isSmall(count) && isAddress(buf) {
		t.Buffer = buffer.Bytes(buf, count*size)
		return true
	}
	r := region(buf, count, datatype)
	if !r.Valid() {
		return false
	}
	t.Buffer = r.Buffer()
	return true
}

// sendInline tries the fast path for a few bytes of a predefined datatype, which needs no Transfer.
func sendInline(buf uintptr, count int, datatype *handle.Datatype, dest, tag int, comm *handle.Comm) bool {
	size := int(datatype.PlainSize)
	if size == 0 || !isSmall(count) || !isAddress(buf) {
		return false
	}
	e := lock()
	sent := e.SendInline(&comm.Comm.Comm, dest, tag, buf, count*size)
	e.Unlock()
	return sent
}

func (c *Call) send(mode core.Mode, buf uintptr, count int, datatype *handle.Datatype, dest, tag int, comm *handle.Comm) error {
	if mode == core.Standard && sendInline(buf, count, datatype, dest, tag, comm) {
		return nil
	}
	on := &comm.Comm.Comm
	t := engine.Transfer{Mode: engine.Mode(mode), Rank: dest, Tag: tag, Caller: c.Caller}
	if !describe(&t, on, buf, count, datatype) {
		return gocall.ErrDirect
	}
	e := lock()
	if e.TryWithoutRequest(on, &t, nil) {
		return unlock(e, nil)
	}
	return unlock(e, c.block(e, e.StartBlocking(on, &t), nil))
}

func (c *Call) Recv(buf uintptr, count int, datatype *handle.Datatype, source, tag int, comm *handle.Comm, status *handle.Status) error {
	on := &comm.Comm.Comm
	t := engine.Transfer{Mode: engine.Receive, Rank: source, Tag: tag, Caller: c.Caller}
	if !describe(&t, on, buf, count, datatype) {
		return gocall.ErrDirect
	}
	var got engine.Status
	e := lock()
	if e.TryWithoutRequest(on, &t, &got) {
		status.Set(&got)
		return unlock(e, nil)
	}
	return unlock(e, c.block(e, e.StartBlocking(on, &t), status))
}

func (c *Call) startTransfer(mode core.Mode, buf uintptr, count int, datatype *handle.Datatype, rank, tag int, comm *handle.Comm) (handle.Handle, error) {
	if mode == core.Standard && sendInline(buf, count, datatype, rank, tag, comm) {
		return completeSend, nil
	}
	on := &comm.Comm.Comm
	t := engine.Transfer{Mode: engine.Mode(mode), Rank: rank, Tag: tag, Caller: c.Caller}
	if !describe(&t, on, buf, count, datatype) {
		return 0, gocall.ErrDirect
	}
	e := lock()
	request := completeSend
	if mode != core.Standard || !e.TryWithoutRequest(on, &t, nil) {
		request = handle.OfRequest(e.Begin(on, &t).ID())
	}
	return request, unlock(e, nil)
}

func (c *Call) Sendrecv(sendbuf uintptr, sendcount int, sendtype *handle.Datatype, dest, sendtag int,
	recvbuf uintptr, recvcount int, recvtype *handle.Datatype, source, recvtag int, comm *handle.Comm, status *handle.Status) error {
	on := &comm.Comm.Comm
	out := engine.Transfer{Mode: engine.Standard, Rank: dest, Tag: sendtag, Caller: c.Caller}
	in := engine.Transfer{Mode: engine.Receive, Rank: source, Tag: recvtag, Caller: c.Caller}
	if !describe(&out, on, sendbuf, sendcount, sendtype) || !describe(&in, on, recvbuf, recvcount, recvtype) {
		return gocall.ErrDirect
	}
	e := lock()
	return unlock(e, c.block(e, e.StartExchange(on, &out, &in, false, true), status))
}

func (c *Call) Probe(source, tag int, comm *handle.Comm, status *handle.Status) error {
	_, err := c.probe(true, source, tag, comm, status)
	return err
}

func (c *Call) Iprobe(source, tag int, comm *handle.Comm, status *handle.Status) (bool, error) {
	return c.probe(false, source, tag, comm, status)
}

func (c *Call) probe(wait bool, source, tag int, comm *handle.Comm, status *handle.Status) (bool, error) {
	on := &comm.Comm.Comm
	t := engine.Transfer{Mode: engine.Receive, Rank: source, Tag: tag, Caller: c.Caller}
	if !on.ValidRank(&t) || !t.ValidTag() {
		return false, gocall.ErrDirect
	}
	e := lock()
	for polled := false; ; polled = true {
		if found, ok := e.Probe(on, &t, false); ok {
			status.Set(&found)
			return true, unlock(e, nil)
		}
		if wait {
			e.WaitRecord.ExpectMessage(on, &t)
		} else if polled {
			return false, unlock(e, nil)
		}
		if !c.advance(e, wait) {
			return false, unlock(e, gocall.ErrDirect)
		}
	}
}
