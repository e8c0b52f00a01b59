package bind

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

// partitioned makes the request for a partitioned transfer. Each partition has count elements.
func (c *call) partitioned(mode core.Mode, buf uintptr, partitions, count int, t *handle.Datatype, rank, tag int,
	comm *handle.Comm, _ *handle.Info) (handle.Handle, error) {
	transfer := c.transfer(mode, region(buf, count*partitions, t), rank, tag) // which declares all the partitions to a memory checker
	transfer.Buffer.Count = count
	return handleOf(comm.PersistPartitioned(transfer, partitions))
}

func (c *call) ready(h handle.Handle, partitions engine.Partitions) error {
	return c.withRequest(&h, func(p *core.Process, q *core.Request) error { return p.Ready(q, partitions) })
}

func (c *call) PreadyRange(low, high int, h handle.Handle) error {
	return c.ready(h, engine.Partitions{First: low, Last: high})
}

func (c *call) PreadyList(partitions []int32, h handle.Handle) error {
	return c.ready(h, engine.Partitions{Listed: true, List: partitions})
}

func (c *call) Pready(partition int, h handle.Handle) error {
	return c.PreadyRange(partition, partition, h)
}

func (c *call) Parrived(h handle.Handle, partition int) (arrived bool, err error) {
	if h == handle.MPI_REQUEST_NULL {
		return true, nil
	}
	err = c.withRequest(&h, func(p *core.Process, q *core.Request) (err error) {
		arrived, err = p.Arrived(q, partition)
		return err
	})
	return arrived, err
}
