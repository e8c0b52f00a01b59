package bind

import (
	"iter"
	"slices"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
)

// partitioned makes the request for a partitioned transfer. Each partition has count elements.
func (c *call) partitioned(mode core.Mode, buf uintptr, partitions, count int, t *handle.Datatype, rank, tag int,
	comm *handle.Comm, _ *handle.Info) (handle.Handle, error) {
	transfer := c.transfer(mode, region(buf, count*partitions, t), rank, tag) // which declares all the partitions to a memory checker
	transfer.Buffer.Count = count
	return handleOf(comm.PersistPartitioned(transfer, partitions))
}

func (c *call) ready(h handle.Handle, partitions iter.Seq[int]) error {
	return c.withRequest(&h, func(p *core.Process, q *core.Request) error { return p.Ready(q, partitions) })
}

func (c *call) Pready(partition int, h handle.Handle) error {
	return c.PreadyRange(partition, partition, h)
}

func (c *call) PreadyRange(low, high int, h handle.Handle) error {
	if low > high {
		return c.withRequest(&h, func(*core.Process, *core.Request) error {
			return fault.New(fault.Arg, "partition_low is %d, which is above partition_high, %d", low, high)
		})
	}
	return c.ready(h, func(yield func(int) bool) {
		for partition := low; partition <= high && yield(partition); partition++ {
			continue
		}
	})
}

func (c *call) PreadyList(partitions []int, h handle.Handle) error {
	return c.ready(h, slices.Values(partitions))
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
