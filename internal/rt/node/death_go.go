package node

import (
	"slices"
	"sync/atomic"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// AnnounceDeaths tells a node's ranks that some ranks of the job have died. Those must be past touching any memory of
// the node's. control is the address of the file's control area, and members the node's ranks, in rising order.
// It reports false if it lacked a descriptor to wake a rank with, and may be called again.
func AnnounceDeaths(control uintptr, members []int32, dead ...int32) (woken bool) {
	for _, peer := range dead {
		if index, found := slices.BinarySearch(members, peer); found {
			atomic.StoreInt32(&BlockAt(control, index).PID, 0) // so that no single copy reaches a process that gets its number
		}
		raw.At[Header](control).dead[peer/64].Or(1 << (peer % 64))
	}
	woken = true
	for index := range members {
		woken = notify(control, index) && woken
	}
	return woken
}

// PassFence tells the rank at an index that the launcher's fence with a ticket is complete. It reports as AnnounceDeaths does.
func PassFence(control uintptr, index int, ticket uint32) (woken bool) {
	BlockAt(control, index).ticket.Store(ticket)
	return notify(control, index)
}

// notify has a rank's next poll look for news from the launcher, and wakes the rank.
func notify(control uintptr, index int) (woken bool) {
	b := BlockAt(control, index)
	b.pending[index/64].Or(1 << (index % 64))
	// A rank that is about to sleep on the futex must find its word changed. The doorbell is rung whatever the
	// flag says, since a rank may have died between clearing that and ringing.
	b.sleeper.CompareAndSwap(uint32(Program), uint32(interrupted))
	return b.RingDoorbell(NoSocket)
}

// AnnounceOwnDeath is AnnounceDeaths for a rank of a job within one process. It has stopped for good.
func (n *Node) AnnounceOwnDeath() bool {
	return AnnounceDeaths(uintptr(n.header), n.Members, n.Members[n.Index])
}
