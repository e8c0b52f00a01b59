package node

// In a fault-tolerant job, the launcher tells a node of each death in the job through the node's header. It sets
// the dead rank's bit there, then each rank's own pending bit, and then wakes them all. So a poll pays nothing more to hear of it.

// DeadPeers returns the bits of the 64 ranks of the job from 64*word on, set for those that have died.
func (n *Node) DeadPeers(word int) uint64 { return n.header.Ptr().dead[word].Load() }

// PassedTicket returns the ticket of the last PassFence for this rank, or 0. Any thread may ask.
func (n *Node) PassedTicket() uint32 { return n.Own.Ptr().ticket.Load() }

// NotifySelf has this rank's next poll look for deaths.
func (n *Node) NotifySelf() {
	n.Own.Ptr().SetPending(n.Index)
	n.WakeSelf()
}

// CountOut takes the dead rank at an index off the count of those that are awake, unless another survivor has.
func (n *Node) CountOut(index int) {
	if b := n.Block(index); b.countedOut.Swap(1) == 0 {
		n.MarkAwake(b)
		n.groupOf(b).addAwake(-1)
	}
}

// HasDied reports whether the launcher has announced the death of a rank of the job. Any thread may ask, without the engine's lock.
func (n *Node) HasDied(peer int32) bool {
	return int(peer/64) < len(n.header.Ptr().dead) && n.DeadPeers(int(peer/64))>>(peer%64)&1 != 0
}
