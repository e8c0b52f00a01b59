package bind

import (
	"context"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/core"
)

func (c *call) probe(comm *handle.Comm, probe core.Probe, status *handle.Status) (bool, handle.Handle, error) {
	probe.Caller = c.Caller
	got, err := comm.Probe(context.Background(), probe)
	if !got.Found {
		return false, handle.MPI_MESSAGE_NULL, err
	}
	status.Set(&got.Status)
	if got.Message.Null() {
		return true, handle.MPI_MESSAGE_NO_PROC, err
	}
	return true, handle.OfRequest(got.Message.ID()), err
}

func (c *call) Probe(source, tag int, comm *handle.Comm, status *handle.Status) error {
	_, _, err := c.probe(comm, core.Probe{Source: source, Tag: tag, Block: true}, status)
	return err
}

func (c *call) Iprobe(source, tag int, comm *handle.Comm, status *handle.Status) (bool, error) {
	found, _, err := c.probe(comm, core.Probe{Source: source, Tag: tag}, status)
	return found, err
}

func (c *call) Mprobe(source, tag int, comm *handle.Comm, status *handle.Status) (handle.Handle, error) {
	_, message, err := c.probe(comm, core.Probe{Source: source, Tag: tag, Block: true, Match: true}, status)
	return message, err
}

func (c *call) Improbe(source, tag int, comm *handle.Comm, status *handle.Status) (bool, handle.Handle, error) {
	return c.probe(comm, core.Probe{Source: source, Tag: tag, Match: true}, status)
}

func (c *call) Mrecv(buf uintptr, count int, t *handle.Datatype, message *handle.Handle, status *handle.Status) error {
	request, err := c.Imrecv(buf, count, t, message)
	if err != nil {
		return err
	}
	return c.Wait(&request, status)
}

func (c *call) Imrecv(buf uintptr, count int, t *handle.Datatype, message *handle.Handle) (request handle.Handle, err error) {
	if *message == handle.MPI_MESSAGE_NO_PROC {
		request, err = handleOf(process().StartMatchedProcNull(region(buf, count, t), c.Caller))
	} else {
		q, exists := process().Message(message.RequestID())
		if !exists {
			return 0, messageKind.invalid("message", *message)
		}
		c.raiseOn(q.Owner())
		declareBuffer(program.Write, region(buf, count, t))
		request, err = *message, process().StartMatched(&q, region(buf, count, t), nil)
	}
	if err == nil {
		*message = handle.MPI_MESSAGE_NULL
	}
	return request, err
}
