package window

import (
	"cmp"
	"slices"

	"github.com/tutti-mpi/tutti/internal/rt/waitstate"
)

// Open readies a window whose exported fields have been filled in.
func (w *State) Open() {
	w.byPeer = make([]*Target, len(w.Targets))
	for rank := range w.Targets {
		t := &w.Targets[rank]
		w.byPeer[rank] = t
		if t.Route == Mapped && t.Size > 0 && !t.OnDevice() && !w.Atomics && w.Engine.Profile.Counters() == nil {
			t.mappedDisps = (t.Size-1)/t.DispUnit + 1
		}
	}
	slices.SortFunc(w.byPeer, func(a, b *Target) int { return cmp.Compare(w.peer(a), w.peer(b)) })
}

// CheckNoEpoch fails if the rank is in an epoch, so that the window cannot be freed yet. A window that has failed has no epochs.
func (w *State) CheckNoEpoch() error {
	if err := w.enterEvenIfFailed(); err != nil {
		return err
	}
	err := either(w.checkNoAccessEpoch(), w.checkNoExposureEpoch())
	if err != nil && w.poll() == nil && w.failed() {
		err = nil
	}
	return w.leave(err)
}

// Quiesce ends all that the rank has under way on the window, before the barrier after which that is freed. It does so even if it fails.
func (w *State) Quiesce(call waitstate.Call) error {
	if err := w.enterEvenIfFailed(); err != nil {
		return err
	}
	err := w.closeGlobal(call)
	if err == nil {
		err = w.awaitUnaided(call)
	}
	if w.failed() {
		err = w.failure()
	}
	for i := range w.contacted.Len {
		t := w.contacted.At(i)
		w.Engine.RMA.ForgetView(&t.View)
		if t.Offer != nil {
			w.Engine.Devices.Unmap(t.Offer, w.peer(t))
		}
	}
	return w.leave(err)
}

// awaitUnaided waits for the operations that need no engine at their target: those by RDMA, and those in mailboxes.
func (w *State) awaitUnaided(call waitstate.Call) (err error) {
	for i := 0; i < w.contacted.Len && err == nil; i++ {
		t := w.contacted.At(i)
		err = w.completeRDMA(t, remotely, call)
		if err == nil && t.Route == Mailbox {
			err = w.awaitApplied(t.Outbox, t.lastPosted)
		}
	}
	return err
}

// Closed reports whether Close has succeeded, for the thread that has called that.
func (w *State) Closed() bool { return w.closed }

// Close takes the window out of the engine. It fails if the rank has been halted.
func (w *State) Close() error {
	if err := w.enterEvenIfFailed(); err != nil {
		return err
	}
	w.closed = true
	if w.Slot >= 0 {
		w.Engine.RMA.Withdraw(w.Slot)
	}
	memory := w.Engine.RMA.Memory()
	for i := range w.contacted.Len {
		t := w.contacted.At(i)
		t.outstanding.collect(w.Engine)
		t.Attached.Clear(memory)
	}
	w.Local.Part.Attached.Clear(memory)
	w.contacted.Free(memory)
	w.started.Free(memory)
	w.origins.Free(memory)
	w.emptyAttached.Free(memory)
	return w.leave(nil)
}
