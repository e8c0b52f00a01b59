package rma

import (
	"cmp"
	"slices"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/group"
	"github.com/tutti-mpi/tutti/internal/rt/window"
)

// Active-target synchronization: fence, and post, start, complete and wait.

// Fence completes all ranks' operations, and opens an epoch for more. It is collective.
func (w *Window) Fence(assert Assertion, caller uintptr) error {
	var failure error // an operation's error must not keep this rank out of the barrier
	err := w.withEngine(func() error {
		err := cmp.Or(assert.check(), w.checkNoExposureEpoch())
		if w.Epoch != window.FenceEpoch {
			err = cmp.Or(err, w.checkNoAccessEpoch())
		}
		if err != nil {
			return err
		}
		failure = w.awaitCompletion(true, caller, w.contacted...)
		w.Issued = false
		w.Epoch = window.FenceEpoch
		if assert&NoSucceed != 0 {
			w.Epoch = window.NoEpoch
		}
		return nil
	})
	if err != nil {
		return err
	}
	window.MemoryBarrier()
	return cmp.Or(w.Comm.Barrier(caller), failure)
}

// ranksOf translates a group's members to their ranks in the window.
func (w *Window) ranksOf(g *group.Group) ([]int, error) {
	ranks := make([]int, g.Size())
	for i, peer := range g.Peers() {
		ranks[i] = w.Comm.Group().Rank(peer)
		if ranks[i] == group.Undefined {
			return nil, fault.New(fault.Group, "rank %d of the group is not in the window", i)
		}
	}
	return ranks, nil
}

// Post opens an exposure epoch for a group of origins.
func (w *Window) Post(origins *group.Group, assert Assertion, caller uintptr) error {
	ranks, err := w.ranksOf(origins)
	return w.withEngine(func() error {
		if err := cmp.Or(err, assert.check(), w.checkNoExposureEpoch()); err != nil {
			return err
		}
		window.MemoryBarrier()
		w.exposing = true
		for _, rank := range ranks {
			w.completes = append(w.completes, w.receiveEmpty(rank, engine.CompleteTag, caller))
			if assert&NoCheck == 0 {
				w.notify(rank, engine.PostTag)
			}
		}
		w.Engine.Flush()
		return nil
	})
}

// Start waits until a group of targets have posted, and opens an access epoch for them.
func (w *Window) Start(targets *group.Group, assert Assertion, caller uintptr) error {
	ranks, err := w.ranksOf(targets)
	return w.withEngine(func() error {
		if err := cmp.Or(err, assert.check(), w.checkNoAccessEpoch()); err != nil {
			return err
		}
		w.Epoch = window.StartEpoch
		w.startGroup = ranks
		var posts []*engine.Request
		for _, rank := range ranks {
			w.targets[rank].Open = true
			if assert&NoCheck == 0 {
				posts = append(posts, w.receiveEmpty(rank, engine.PostTag, caller))
			}
		}
		return w.waitAll(posts...)
	})
}

// Complete ends the epoch that Start opened.
func (w *Window) Complete(caller uintptr) error {
	return w.withEngine(func() error {
		if w.Epoch != window.StartEpoch {
			return fault.New(fault.RMASync, "no MPI_Win_start has opened an epoch")
		}
		ranks := w.startGroup
		w.startGroup = nil
		w.Epoch = window.NoEpoch
		// The notification follows the operations, so local completion is enough. But a dynamic window needs the round trip to learn of range errors.
		err := w.awaitCompletion(w.Flavor == Dynamic, caller, w.contacted...)
		if w.Engine.Halted() {
			return err
		}
		window.MemoryBarrier()
		for _, rank := range ranks {
			w.targets[rank].Open = false
			w.notify(rank, engine.CompleteTag)
		}
		w.Engine.Flush()
		return err
	})
}

// Wait ends the epoch that Post opened, once its origins have completed. Unless block is set,
// it does not wait for them, as in MPI_Win_test.
func (w *Window) Wait(block bool) (ended bool, err error) {
	pending := func(r *engine.Request) bool { return !r.Done() }
	err = w.withEngine(func() error {
		if w.exposing && !block && slices.ContainsFunc(w.completes, pending) {
			err := w.Engine.Progress()
			if err != nil || slices.ContainsFunc(w.completes, pending) {
				return err
			}
		}
		if !w.exposing {
			return fault.New(fault.RMASync, "no MPI_Win_post has opened an epoch")
		}
		completes := w.completes
		w.completes = nil
		w.exposing = false
		ended = true
		return w.waitAll(completes...)
	})
	return ended, err
}
