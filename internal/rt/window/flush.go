package window

// TryFlush is the fast path of MPI_Win_flush and MPI_Win_flush_local. An operation on
// this node is complete when its call returns, so only a memory barrier remains.
func (w *State) TryFlush(rank int) bool {
	if !w.hasRank(rank) {
		return false
	}
	t := &w.Targets[rank]
	if t.Route == Network && w.UsedNetwork || !w.Locked(t) {
		return false
	}
	if !w.afterBarrier || w.Engine.Threaded() { // with threads, the barrier may have been another thread's
		MemoryBarrier()
	}
	w.afterBarrier = false
	return !w.PollDue() || w.poll()
}

// TryFlushAll is the fast path of MPI_Win_flush_all and MPI_Win_flush_local_all.
func (w *State) TryFlushAll() bool { return w.Passive() && !w.UsedNetwork && w.TrySync() }

// TrySync is the fast path of MPI_Win_sync.
func (w *State) TrySync() bool {
	MemoryBarrier()
	return !w.PollDue() || w.poll()
}

// PollDue counts a call that a program may spin on, such as a flush, and reports whether this one should poll
// the engine. That moves the rank's messages and, if the node is oversubscribed, yields the CPU to the rank that it waits for.
func (w *State) PollDue() bool {
	const interval = 64
	w.calls++
	return w.calls%interval == 0
}

// poll reports false if progress needs ordinary Go, to run a user's operator. The next PollDue is then true again.
func (w *State) poll() bool {
	w.Engine.Lock()
	polled := w.Engine.Poll()
	w.Engine.Unlock()
	if !polled {
		w.calls--
	}
	return polled
}
