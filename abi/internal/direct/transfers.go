package direct

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/gocall"
	"github.com/tutti-mpi/tutti/internal/rt/packet"
)

// describe sets the buffer of t, and reports whether that and t's rank and tag are valid on c.
//
//tutti:inline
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
//
//tutti:inline
func sendInline(buf uintptr, count int, datatype *handle.Datatype, dest, tag int, comm *handle.Comm) bool {
	size := int(datatype.PlainSize)
	if size == 0 || uint(count) > packet.InlineLimit || count*size > packet.InlineLimit || !isAddress(buf) {
		return false
	}
	e := lock()
	sent := e.SendInline(&comm.Comm.Comm, dest, tag, buf, count*size)
	e.Unlock()
	return sent
}

//tutti:inline
func (c *Call) send(mode engine.Mode, buf uintptr, count int, datatype *handle.Datatype, dest, tag int, comm *handle.Comm) error {
	if mode == engine.Standard && sendInline(buf, count, datatype, dest, tag, comm) {
		return nil
	}
	on := &comm.Comm.Comm
	t := engine.Transfer{Mode: mode, Rank: dest, Tag: tag, Caller: c.Caller}
	if !describe(&t, on, buf, count, datatype) {
		return gocall.ErrDirect
	}
	e := lock()
	switch {
	case mode == engine.Buffered:
		return unlock(e, e.SendBuffered(on, &t))
	case e.TryWithoutRequest(on, &t, nil):
		return unlock(e, nil)
	}
	return unlock(e, c.block(e, e.StartBlocking(on, &t), nil))
}

//tutti:inline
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

//tutti:inline
func (c *Call) startTransfer(mode engine.Mode, buf uintptr, count int, datatype *handle.Datatype, rank, tag int, comm *handle.Comm) (handle.Handle, error) {
	if mode == engine.Standard && sendInline(buf, count, datatype, rank, tag, comm) {
		return completeSend, nil
	}
	on := &comm.Comm.Comm
	t := engine.Transfer{Mode: mode, Rank: rank, Tag: tag, Caller: c.Caller}
	if !describe(&t, on, buf, count, datatype) {
		return 0, gocall.ErrDirect
	}
	e := lock()
	if mode == engine.Receive {
		return handle.OfRequest(e.Begin(on, &t).ID()), unlock(e, nil)
	}
	r, err := e.StartTransfer(on, &t)
	return handle.OfRequest(r.ID()), unlock(e, err)
}

func (c *Call) persistTransfer(mode engine.Mode, buf uintptr, count int, datatype *handle.Datatype, rank, tag int, comm *handle.Comm) (handle.Handle, error) {
	on := &comm.Comm.Comm
	t := engine.Transfer{Mode: mode, Rank: rank, Tag: tag, Caller: c.Caller}
	if !describe(&t, on, buf, count, datatype) {
		return 0, gocall.ErrDirect
	}
	e := lock()
	return handle.OfRequest(e.Persist(on, &t).ID()), unlock(e, nil)
}

// exchange is the two transfers of MPI_Sendrecv and its relatives.
type exchange struct{ out, in engine.Transfer }

//tutti:inline
func (c *Call) describeExchange(x *exchange, sendbuf uintptr, sendcount int, sendtype *handle.Datatype, dest, sendtag int,
	recvbuf uintptr, recvcount int, recvtype *handle.Datatype, source, recvtag int, on *engine.Comm) bool {
	x.out.Mode, x.out.Rank, x.out.Tag, x.out.Caller = engine.Standard, dest, sendtag, c.Caller
	x.in.Mode, x.in.Rank, x.in.Tag, x.in.Caller = engine.Receive, source, recvtag, c.Caller
	return describe(&x.out, on, sendbuf, sendcount, sendtype) && describe(&x.in, on, recvbuf, recvcount, recvtype)
}

//tutti:inline
func (c *Call) Sendrecv(sendbuf uintptr, sendcount int, sendtype *handle.Datatype, dest, sendtag int,
	recvbuf uintptr, recvcount int, recvtype *handle.Datatype, source, recvtag int, comm *handle.Comm, status *handle.Status) error {
	var x exchange
	on := &comm.Comm.Comm
	if !c.describeExchange(&x, sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount, recvtype, source, recvtag, on) {
		return gocall.ErrDirect
	}
	var got engine.Status
	e := lock()
	if r := e.Exchange(on, &x.out, &x.in, c.Function == handle.MPI_Sendrecv_replace, &got); r != nil {
		return unlock(e, c.block(e, r, status))
	}
	status.Set(&got)
	return unlock(e, nil)
}

func (c *Call) Isendrecv(sendbuf uintptr, sendcount int, sendtype *handle.Datatype, dest, sendtag int,
	recvbuf uintptr, recvcount int, recvtype *handle.Datatype, source, recvtag int, comm *handle.Comm) (handle.Handle, error) {
	var x exchange
	on := &comm.Comm.Comm
	if !c.describeExchange(&x, sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount, recvtype, source, recvtag, on) {
		return 0, gocall.ErrDirect
	}
	e := lock()
	return handle.OfRequest(e.StartExchange(on, &x.out, &x.in, c.Function == handle.MPI_Isendrecv_replace).ID()), unlock(e, nil)
}

func (c *Call) SendrecvReplace(buf uintptr, count int, t *handle.Datatype, dest, sendtag, source, recvtag int, comm *handle.Comm, status *handle.Status) error {
	return c.Sendrecv(buf, count, t, dest, sendtag, buf, count, t, source, recvtag, comm, status)
}

func (c *Call) IsendrecvReplace(buf uintptr, count int, t *handle.Datatype, dest, sendtag, source, recvtag int, comm *handle.Comm) (handle.Handle, error) {
	return c.Isendrecv(buf, count, t, dest, sendtag, buf, count, t, source, recvtag, comm)
}
