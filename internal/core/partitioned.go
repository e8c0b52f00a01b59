package core

import (
	"iter"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

// PersistPartitioned makes an inactive request for a partitioned send or receive. The transfer's buffer is the first
// partition.
func (c *Comm) PersistPartitioned(t *Transfer, partitions int) (Request, error) {
	whole, each := *t, t.Buffer.Count
	if each > 0 {
		whole.Buffer.Count *= partitions
	}
	switch {
	case partitions < 1:
		return Request{}, fault.New(fault.Arg, "partitions is %d, and must be at least 1", partitions)
	case each > 0 && whole.Buffer.Count/partitions != each:
		return Request{}, fault.New(fault.Count, "no memory holds %d partitions of %d elements", partitions, each)
	case t.Rank == AnySource:
		return Request{}, fault.New(fault.Rank, "a partitioned transfer cannot name MPI_ANY_SOURCE")
	case t.Tag == AnyTag:
		return Request{}, fault.New(fault.Tag, "a partitioned transfer cannot name MPI_ANY_TAG")
	case t.Mode == Standard && c.p.Settings.Check:
		whole.Mode = Synchronous
	}
	var et engine.Transfer
	if err := c.check(&whole, &et); err != nil {
		return Request{}, err
	}
	var context uint64
	if t.Mode != Receive {
		context = c.newContext()
	}
	return locked(c.p, func() (Request, error) {
		return Request{r: c.p.keep(c.p.Engine.PreparePartitioned(&c.Comm, &et, partitions, context), t.Keep)}, nil
	})
}

func checkPartitioned(r *engine.Request, sending bool) error {
	if !r.Partitioned() {
		return fault.New(fault.Request, "the request is not partitioned")
	}
	switch _, sends := r.Partitions(); {
	case sends && !sending:
		return fault.New(fault.Request, "the request is a partitioned send, not a receive")
	case !sends && sending:
		return fault.New(fault.Request, "the request is a partitioned receive, not a send")
	}
	return nil
}

func checkPartition(r *engine.Request, which int) error {
	if count, _ := r.Partitions(); which < 0 || which >= count {
		return fault.New(fault.Arg, "the partition is %d, and the request has partitions 0 to %d", which, count-1)
	}
	return nil
}

func checkUnready(r *engine.Request, which int) error {
	if err := checkPartition(r, which); err != nil || r.Unready(which) {
		return err
	}
	return fault.New(fault.Request, "partition %d has already been marked as ready since the request was started", which)
}

// syncPartitions lets a binding that works on a copy of the buffer bring it up to date. See Surround.
func (p *Process) syncPartitions(r *engine.Request) {
	if r.Managed && p.hooks[r.ID()].partitions != nil {
		p.hooks[r.ID()].partitions()
	}
}

// Ready sends partitions of an active partitioned send. If one is out of range or was ready before, it sends none.
func (p *Process) Ready(q *Request, partitions iter.Seq[int]) error {
	return p.withRequest(q, func(r *engine.Request) error {
		if err := checkPartitioned(r, true); err != nil {
			return err
		}
		if !r.Active() {
			return fault.New(fault.Request, "the request has not been started")
		}
		for which := range partitions {
			if err := checkUnready(r, which); err != nil {
				return err
			}
		}
		p.syncPartitions(r)
		for which := range partitions {
			if err := checkUnready(r, which); err != nil { // it is named twice
				return err
			}
			p.Engine.Ready(r, which)
		}
		p.Engine.AdvancePartitions(r)
		return nil
	})
}

// Arrived reports whether a partition of a partitioned receive is in its buffer, or the request is inactive.
func (p *Process) Arrived(q *Request, which int) (arrived bool, err error) {
	err = p.withRequest(q, func(r *engine.Request) error {
		err = checkPartitioned(r, false)
		if err == nil {
			err = checkPartition(r, which)
		}
		if err == nil && !r.Arrived(which) {
			err = p.Engine.Progress()
		}
		arrived = err == nil && r.Arrived(which)
		if arrived && r.Active() {
			p.syncPartitions(r)
		}
		return err
	})
	return arrived, err
}
