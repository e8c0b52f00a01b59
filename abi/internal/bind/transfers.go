package bind

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

func (c *call) transfer(mode core.Mode, buffer core.Region, rank, tag int) *core.Transfer {
	if program.HasMemoryChecker() {
		declareTransfer(mode, buffer, rank)
	}
	return &core.Transfer{Mode: mode, Buffer: buffer, Rank: rank, Tag: tag, Caller: c.Caller}
}

// handleOf returns the handle of a new request.
func handleOf(q core.Request, err error) (handle.Handle, error) {
	if err != nil {
		return handle.MPI_REQUEST_NULL, err
	}
	return handle.OfRequest(q.ID()), nil
}

// storeStatus stores the status of a receive, unless that failed before it had one.
func storeStatus(to *handle.Status, status core.Status, err error) error {
	if err == nil || status.Failure == engine.SizeMismatch {
		to.Set(&status)
	}
	return err
}

func (c *call) send(mode core.Mode, buf uintptr, count int, t *handle.Datatype, dest, tag int, comm *handle.Comm) error {
	return comm.Do(c.transfer(mode, region(buf, count, t), dest, tag), nil)
}

func (c *call) Recv(buf uintptr, count int, t *handle.Datatype, source, tag int, comm *handle.Comm, status *handle.Status) error {
	var got core.Status
	err := comm.Do(c.transfer(core.Receive, region(buf, count, t), source, tag), &got)
	return storeStatus(status, got, err)
}

func (c *call) startTransfer(mode core.Mode, buf uintptr, count int, t *handle.Datatype, rank, tag int, comm *handle.Comm) (handle.Handle, error) {
	return handleOf(comm.Start(c.transfer(mode, region(buf, count, t), rank, tag)))
}

func (c *call) persistTransfer(mode core.Mode, buf uintptr, count int, t *handle.Datatype, rank, tag int, comm *handle.Comm) (handle.Handle, error) {
	return handleOf(comm.Persist(c.transfer(mode, region(buf, count, t), rank, tag)))
}

func (c *call) Sendrecv(sendbuf uintptr, sendcount int, sendtype *handle.Datatype, dest, sendtag int,
	recvbuf uintptr, recvcount int, recvtype *handle.Datatype, source, recvtag int, comm *handle.Comm, status *handle.Status) error {
	send := c.transfer(core.Standard, region(sendbuf, sendcount, sendtype), dest, sendtag)
	receive := c.transfer(core.Receive, region(recvbuf, recvcount, recvtype), source, recvtag)
	var got core.Status
	err := comm.Exchange(send, receive, false, &got)
	return storeStatus(status, got, err)
}

func (c *call) Isendrecv(sendbuf uintptr, sendcount int, sendtype *handle.Datatype, dest, sendtag int,
	recvbuf uintptr, recvcount int, recvtype *handle.Datatype, source, recvtag int, comm *handle.Comm) (handle.Handle, error) {
	send := c.transfer(core.Standard, region(sendbuf, sendcount, sendtype), dest, sendtag)
	receive := c.transfer(core.Receive, region(recvbuf, recvcount, recvtype), source, recvtag)
	return handleOf(comm.StartExchange(send, receive, false))
}

func (c *call) SendrecvReplace(buf uintptr, count int, t *handle.Datatype, dest, sendtag, source, recvtag int, comm *handle.Comm, status *handle.Status) error {
	send := c.transfer(core.Standard, region(buf, count, t), dest, sendtag)
	receive := c.transfer(core.Receive, region(buf, count, t), source, recvtag)
	var got core.Status
	err := comm.Exchange(send, receive, true, &got)
	return storeStatus(status, got, err)
}

func (c *call) IsendrecvReplace(buf uintptr, count int, t *handle.Datatype, dest, sendtag, source, recvtag int, comm *handle.Comm) (handle.Handle, error) {
	send := c.transfer(core.Standard, region(buf, count, t), dest, sendtag)
	receive := c.transfer(core.Receive, region(buf, count, t), source, recvtag)
	return handleOf(comm.StartExchange(send, receive, true))
}
