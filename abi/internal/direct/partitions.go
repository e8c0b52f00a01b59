package direct

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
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

func mpiPready(args *preadyArgs) bool {
	e := lock()
	r := partitioned(e, args.Request, args.Partition, true)
	if r == nil || !r.Unready(args.Partition) {
		return unlock(e, false)
	}
	e.Ready(r, args.Partition)
	e.AdvancePartitions(r)
	return unlock(e, true)
}

func mpiParrived(args *parrivedArgs) bool {
	e := lock()
	r := partitioned(e, args.Request, args.Partition, false)
	if r == nil || args.Flag == 0 {
		return unlock(e, false)
	}
	ok := r.Arrived(args.Partition) || e.Poll()
	return unlock(e, ok && storeBool(args.Flag, r.Arrived(args.Partition)))
}
