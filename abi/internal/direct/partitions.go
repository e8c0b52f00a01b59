package direct

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/gocall"
)

// partitioned returns the request that h names, if it is a partitioned send or receive as asked,
// has the partition, and needs nothing of the core. Otherwise it returns nil.
func partitioned(e *engine.Engine, h handle.Handle, partition int, sending bool) *engine.Request {
	r := e.Request(h.RequestID())
	if r == nil || r.Managed || !r.Partitioned() {
		return nil
	}
	if count, sends := r.Partitions(); sends != sending || uint(partition) >= uint(count) {
		return nil
	}
	return r
}

func (c *Call) Pready(partition int, request handle.Handle) error {
	e := lock()
	r := partitioned(e, request, partition, true)
	if r == nil || !r.Unready(partition) {
		return unlock(e, gocall.ErrDirect)
	}
	e.Ready(r, partition)
	e.AdvancePartitions(r)
	return unlock(e, nil)
}

func (c *Call) Parrived(request handle.Handle, partition int) (bool, error) {
	e := lock()
	r := partitioned(e, request, partition, false)
	if r == nil || !r.Arrived(partition) && !e.Poll() {
		return false, unlock(e, gocall.ErrDirect)
	}
	return r.Arrived(partition), unlock(e, nil)
}
