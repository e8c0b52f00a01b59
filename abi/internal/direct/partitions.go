package direct

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

// partitioned returns a request that needs nothing of the core, has the partition and goes that way, or else nil.
func partitioned(e *engine.Engine, request, which int, sending bool) *engine.Request {
	r := e.Request(handle.Handle(request).RequestID())
	if r == nil || r.Managed || !r.Partitioned() {
		return nil
	}
	if count, sends := r.Partitions(); sends != sending || uint(which) >= uint(count) {
		return nil
	}
	return r
}

func ready(e *engine.Engine, which, request int) bool {
	r := partitioned(e, request, which, true)
	if r == nil || !r.Unready(which) {
		return false
	}
	e.Ready(r, which)
	e.AdvancePartitions(r)
	return true
}

func arrived(e *engine.Engine, request, which, flag int) bool {
	r := partitioned(e, request, which, false)
	if r == nil || flag == 0 || !r.Arrived(which) && !e.Poll() {
		return false
	}
	if r.Arrived(which) {
		return store(flag, 4, 1)
	}
	return store(flag, 4, 0)
}
