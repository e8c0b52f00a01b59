package rma

import (
	"cmp"
	"slices"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/group"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

// Fence completes all ranks' accesses, and opens an epoch for more. It is collective.
func (w *Window) Fence(assert Assertion, caller uintptr) error {
	var failure error // of an access, which must not keep this rank from the others
	if err := w.with(func() error {
		err := cmp.Or(assert.check(), w.needNoExposure())
		if w.epoch != fenced {
			err = cmp.Or(err, w.needNoAccess())
		}
		if err != nil {
			return err
		}
		failure = w.settle(w.flights, true, caller)
		w.epoch, w.used = fenced, false
		if assert&NoSucceed != 0 {
			w.epoch = closed
		}
		return nil
	}); err != nil {
		return err
	}
	fence()
	return cmp.Or(w.Comm.Barrier(caller), failure)
}

// ranksOf returns those that a group's members have in the window.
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

// Post lets a group of origins start.
func (w *Window) Post(origins *group.Group, assert Assertion, caller uintptr) error {
	ranks, err := w.ranksOf(origins)
	return w.with(func() error {
		if err := cmp.Or(err, assert.check(), w.needNoExposure()); err != nil {
			return err
		}
		fence()
		w.exposing = true
		for _, rank := range ranks {
			w.posted = append(w.posted, w.expect(rank, engine.CompleteTag, caller))
			if assert&NoCheck == 0 {
				w.tell(rank, engine.PostTag)
			}
		}
		w.e.Flush()
		return nil
	})
}

// Start waits until a group of targets have posted, and opens an epoch for them.
func (w *Window) Start(targets *group.Group, assert Assertion, caller uintptr) error {
	ranks, err := w.ranksOf(targets)
	return w.with(func() error {
		if err := cmp.Or(err, assert.check(), w.needNoAccess()); err != nil {
			return err
		}
		w.epoch, w.started = started, ranks
		var posts []*engine.Request
		for _, rank := range ranks {
			w.targets[rank].open = true
			if assert&NoCheck == 0 {
				posts = append(posts, w.expect(rank, engine.PostTag, caller))
			}
		}
		return w.finish(posts...)
	})
}

// Complete ends the epoch that Start opened.
func (w *Window) Complete(caller uintptr) error {
	return w.with(func() error {
		if w.epoch != started {
			return fault.New(fault.RMASync, "no MPI_Win_start has opened an epoch")
		}
		ranks := w.started
		w.epoch, w.started = closed, nil
		// The message follows the orders, so only a refusal is worth a trip to the target and back.
		err := w.settle(w.flights, w.Flavor == Dynamic, caller)
		if w.e.Halted() {
			return err
		}
		fence()
		for _, rank := range ranks {
			w.targets[rank].open = false
			w.tell(rank, engine.CompleteTag)
		}
		w.e.Flush()
		return err
	})
}

// Wait ends the epoch that Post opened, once its origins have completed. Without block it only reports whether they have.
func (w *Window) Wait(block bool) (ended bool, err error) {
	pending := func(r *engine.Request) bool { return !r.Done() }
	err = w.with(func() error {
		if w.exposing && !block && slices.ContainsFunc(w.posted, pending) {
			if err := w.e.Progress(); err != nil || slices.ContainsFunc(w.posted, pending) {
				return err
			}
		}
		if !w.exposing {
			return fault.New(fault.RMASync, "no MPI_Win_post has opened an epoch")
		}
		completes := w.posted
		w.exposing, w.posted, ended = false, nil, true
		return w.finish(completes...)
	})
	return ended, err
}
