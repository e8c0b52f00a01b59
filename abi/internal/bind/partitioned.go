package bind

import (
	"iter"
	"slices"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
)

func (c *call) PsendInit(buf uintptr, partitions, count int, t *handle.Datatype, dest, tag int, comm *handle.Comm, _ *handle.Info) (handle.Handle, error) {
	return c.partitioned(comm, core.Standard, region(buf, count, t), dest, tag, partitions)
}

func (c *call) PrecvInit(buf uintptr, partitions, count int, t *handle.Datatype, source, tag int, comm *handle.Comm, _ *handle.Info) (handle.Handle, error) {
	return c.partitioned(comm, core.Receive, region(buf, count, t), source, tag, partitions)
}

// partitioned makes the request for a partitioned transfer, given the buffer of its first partition.
func (c *call) partitioned(comm *handle.Comm, mode core.Mode, first core.Region, rank, tag, partitions int) (handle.Handle, error) {
	t := c.transfer(mode, repeated(first, partitions), rank, tag) // which declares all the partitions to a memory checker
	t.Buffer = first
	return handleOf(comm.PersistPartitioned(t, partitions))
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
