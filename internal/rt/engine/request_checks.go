package engine

import (
	"math"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/gocall"
)

// CheckStart returns an error unless the program may start the request.
//
//tutti:inline
func (r *Request) CheckStart() error {
	switch {
	case !r.Persistent:
		return gocall.Errorf(fault.Request, "the request is not persistent")
	case r.Active():
		return gocall.Errorf(fault.Request, "the request is already active: complete it before starting it again")
	}
	return nil
}

// CheckCancel returns an error unless the program may cancel the request.
func (r *Request) CheckCancel() error {
	switch {
	case r.Collective():
		return gocall.Errorf(fault.Request, "a collective cannot be cancelled")
	case r.Partitioned():
		return gocall.Errorf(fault.Request, "a partitioned transfer cannot be cancelled")
	case r.OneSided():
		return gocall.Errorf(fault.Request, "an access to a window cannot be cancelled")
	}
	return nil
}

// CheckFree returns an error unless the program may free the request.
func (r *Request) CheckFree() error {
	switch {
	case r.Collective() && !r.Done():
		return gocall.Errorf(fault.Request, "a collective cannot be freed while it is under way")
	case r.Partitioned() && !r.Done():
		return gocall.Errorf(fault.Request, "a partitioned transfer cannot be freed while it is under way")
	}
	return nil
}

// CheckPartitioned checks the arguments of a partitioned transfer, each of whose partitions has count elements.
// It returns the count of them all.
func CheckPartitioned(partitions, count, rank, tag int) (int, error) {
	switch {
	case partitions < 1:
		return 0, gocall.Errorf(fault.Arg, "partitions is %d, and must be at least 1", partitions)
	case count > math.MaxInt/partitions:
		return 0, gocall.Errorf(fault.Count, "no memory holds %d partitions of %d elements", partitions, count)
	case rank == AnySource:
		return 0, gocall.Errorf(fault.Rank, "a partitioned transfer cannot name MPI_ANY_SOURCE")
	case tag == AnyTag:
		return 0, gocall.Errorf(fault.Tag, "a partitioned transfer cannot name MPI_ANY_TAG")
	case count < 0: // which the check of the buffer reports
		return count, nil
	}
	return count * partitions, nil
}

// CheckPartitions returns an error unless the request is a partitioned send, or receive, as asked.
func (r *Request) CheckPartitions(sending bool) error {
	switch {
	case !r.Partitioned():
		return gocall.Errorf(fault.Request, "the request is not partitioned")
	case r.mode == partitionedSend && !sending:
		return gocall.Errorf(fault.Request, "the request is a partitioned send, not a receive")
	case r.mode == partitionedReceive && sending:
		return gocall.Errorf(fault.Request, "the request is a partitioned receive, not a send")
	}
	return nil
}

func (r *Request) checkPartition(which int) error {
	if count := r.parts.Ptr().count; which < 0 || which >= count {
		return gocall.Errorf(fault.Arg, "the partition is %d, and the request has partitions 0 to %d", which, count-1)
	}
	return nil
}

func (r *Request) checkUnready(which int) error {
	if err := r.checkPartition(which); err != nil || r.peer == ProcNull || r.Status.cutShort() || *r.parts.Ptr().mark(which) == 0 {
		return err
	}
	return gocall.Errorf(fault.Request, "partition %d has already been marked as ready since the request was started", which)
}

// CheckReady returns an error unless the request is an active partitioned send, none of whose given partitions is ready.
func (r *Request) CheckReady(set Partitions) error {
	if set.First > set.Last && !set.Listed {
		return gocall.Errorf(fault.Arg, "partition_low is %d, which is above partition_high, %d", set.First, set.Last)
	}
	if err := r.CheckPartitions(true); err != nil {
		return err
	}
	if !r.Active() {
		return gocall.Errorf(fault.Request, "the request has not been started")
	}
	for i := range set.len() {
		if err := r.checkUnready(set.at(i)); err != nil {
			return err
		}
	}
	return nil
}
