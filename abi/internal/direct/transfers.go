package direct

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// describe sets the buffer of t, and reports whether that and t's rank and tag are valid on c, which may be nil.
func describe(t *engine.Transfer, c *engine.Comm, buf uintptr, count int, datatype handle.Handle) bool {
	if c == nil || !c.ValidRank(t) || !t.ValidTag() {
		return false
	}
	if size := handle.PlainSize(datatype); size > 0 && isSmall(count) && isAddress(buf) {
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
func sendInline(buf uintptr, count int, datatype handle.Handle, dest, tag int, comm handle.Handle) bool {
	c, size := lookupComm(comm), handle.PlainSize(datatype)
	if c == nil || size == 0 || !isSmall(count) || !isAddress(buf) {
		return false
	}
	e := lock()
	return unlock(e, e.SendInline(c, dest, tag, buf, count*size))
}

func mpiSend(args *sendArgs) bool {
	return sendInline(args.Buf, args.Count, args.Datatype, args.Dest, args.Tag, args.Comm) || send(args, engine.Standard)
}

func mpiSsend(args *ssendArgs) bool { return send((*sendArgs)(args), engine.Synchronous) }

func send(args *sendArgs, mode engine.Mode) bool {
	c := lookupComm(args.Comm)
	t := engine.Transfer{Mode: mode, Rank: args.Dest, Tag: args.Tag, Caller: args.Caller}
	if !describe(&t, c, args.Buf, args.Count, args.Datatype) {
		return false
	}
	e := lock()
	return unlock(e, e.TryWithoutRequest(c, &t, nil) || block(e, &args.Header, e.StartBlocking(c, &t), nil))
}

func mpiRecv(args *recvArgs) bool {
	c := lookupComm(args.Comm)
	t := engine.Transfer{Mode: engine.Receive, Rank: args.Source, Tag: args.Tag, Caller: args.Caller}
	if !describe(&t, c, args.Buf, args.Count, args.Datatype) || args.Status == 0 {
		return false
	}
	var status engine.Status
	e := lock()
	if e.TryWithoutRequest(c, &t, &status) {
		statusAt(args.Status, 0).Set(&status)
		return unlock(e, true)
	}
	return unlock(e, block(e, &args.Header, e.StartBlocking(c, &t), statusAt(args.Status, 0)))
}

func mpiIsend(args *isendArgs) bool {
	if args.Request != 0 && sendInline(args.Buf, args.Count, args.Datatype, args.Dest, args.Tag, args.Comm) {
		*raw.At[handle.Handle](args.Request) = completeSend
		return true
	}
	return isend(args, engine.Standard)
}

func mpiIssend(args *issendArgs) bool { return isend((*isendArgs)(args), engine.Synchronous) }

func isend(args *isendArgs, mode engine.Mode) bool {
	c := lookupComm(args.Comm)
	t := engine.Transfer{Mode: mode, Rank: args.Dest, Tag: args.Tag, Caller: args.Caller}
	if !describe(&t, c, args.Buf, args.Count, args.Datatype) || args.Request == 0 {
		return false
	}
	e := lock()
	request := completeSend
	if mode != engine.Standard || !e.TryWithoutRequest(c, &t, nil) {
		request = handle.OfRequest(e.Begin(c, &t).ID())
	}
	*raw.At[handle.Handle](args.Request) = request
	return unlock(e, true)
}

func mpiIrecv(args *irecvArgs) bool {
	c := lookupComm(args.Comm)
	t := engine.Transfer{Mode: engine.Receive, Rank: args.Source, Tag: args.Tag, Caller: args.Caller}
	if !describe(&t, c, args.Buf, args.Count, args.Datatype) || args.Request == 0 {
		return false
	}
	e := lock()
	*raw.At[handle.Handle](args.Request) = handle.OfRequest(e.Begin(c, &t).ID())
	return unlock(e, true)
}

func mpiSendrecv(args *sendrecvArgs) bool {
	c := lookupComm(args.Comm)
	out := engine.Transfer{Mode: engine.Standard, Rank: args.Dest, Tag: args.Sendtag, Caller: args.Caller}
	in := engine.Transfer{Mode: engine.Receive, Rank: args.Source, Tag: args.Recvtag, Caller: args.Caller}
	if !describe(&out, c, args.Sendbuf, args.Sendcount, args.Sendtype) ||
		!describe(&in, c, args.Recvbuf, args.Recvcount, args.Recvtype) || args.Status == 0 {
		return false
	}
	e := lock()
	return unlock(e, block(e, &args.Header, e.StartExchange(c, &out, &in, false, true), statusAt(args.Status, 0)))
}

func mpiProbe(args *probeArgs) bool {
	e := lock()
	return unlock(e, probe(e, &args.Header, args.Source, args.Tag, args.Comm, noFlag, args.Status))
}

func mpiIprobe(args *iprobeArgs) bool {
	e := lock()
	return unlock(e, probe(e, &args.Header, args.Source, args.Tag, args.Comm, args.Flag, args.Status))
}

func probe(e *engine.Engine, h *handle.Header, source, tag int, comm handle.Handle, flag, status uintptr) bool {
	c := lookupComm(comm)
	t := engine.Transfer{Mode: engine.Receive, Rank: source, Tag: tag, Caller: h.Caller}
	if c == nil || !c.ValidRank(&t) || !t.ValidTag() || flag == 0 || status == 0 {
		return false
	}
	for polled := false; ; polled = true {
		if found, ok := e.Probe(c, &t, false); ok {
			statusAt(status, 0).Set(&found)
			setFlag(flag, 1)
			return true
		}
		if flag == noFlag {
			e.WaitRecord.ExpectMessage(c, &t)
		} else if polled {
			setFlag(flag, 0)
			return true
		}
		if !advance(e, h, flag == noFlag) {
			return false
		}
	}
}
