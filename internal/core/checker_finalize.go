package core

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

const neverReceived = "a message was never received"

// settleChecked is settle. Only the last session looks for what is left, which might otherwise be another's.
func (s *Session) settleChecked(caller uintptr) error {
	p, k := s.p, s.p.checker
	site := k.site(k.callName(), caller)
	p.mu.Lock()
	last := p.sessions == 1
	p.mu.Unlock()
	// locked returns a step that is taken under the engine's lock, if wanted.
	locked := func(wanted bool, step func(site string) error) func() error {
		return func() error {
			if !wanted {
				return nil
			}
			if err := p.Engine.Enter(); err != nil {
				return err
			}
			defer p.Engine.Unlock()
			return step(site)
		}
	}
	barrier := func() error { return s.World.Barrier(caller) }
	finish := func() error { return s.finishTransfers(s.World == nil) }
	steps := []func() error{
		locked(last, k.findIncomplete), locked(last, k.findStrays), finish, locked(true, k.awaitFreedSends),
	}
	if s.World != nil {
		steps = []func() error{
			locked(last, k.findIncomplete), barrier, locked(last, k.recallSends), finish, barrier, finish, locked(last, k.findUnmatched),
		}
	}
	for _, step := range append(steps, locked(true, k.endErrands)) {
		if err := step(); err != nil {
			return err
		}
	}
	return p.Finding()
}

// The steps want the engine's lock.

// list reports the requests, if there are any, and the call that they have been left at.
func (k *checker) list(what string, left []*watch, site string) error {
	const most = 5
	if len(left) == 0 {
		return nil
	}
	var lines []string
	for _, w := range left[:min(len(left), most)] {
		lines = append(lines, k.describe(w))
	}
	if len(left) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(left)-most))
	}
	return k.found(what, append(lines, site)...)
}

func (k *checker) findIncomplete(site string) error {
	k.leaving = true
	return k.list("a request was never completed by a wait or a test", k.watches(func(w *watch) bool { return !w.freed }), site)
}

// findStrays looks for a message that this rank will not receive, and that its sender cannot cancel.
func (k *checker) findStrays(site string) error {
	k.claimAll()
	for _, n := range slices.Concat(slices.Collect(maps.Values(k.notes))...) {
		from := engine.Transfer{Mode: engine.Receive, Rank: int(n.origin.Source), Tag: int(n.origin.Tag)}
		if _, waits := k.p.Engine.Probe(&engine.Comm{Context: n.origin.Context}, &from, false); waits && n.certain {
			return k.found(neverReceived, n.text, site)
		}
	}
	return nil
}

// recallSends cancels the sends that are still under way once all ranks are finalizing.
// That succeeds for just those that no receive will ever match.
func (k *checker) recallSends(site string) error {
	e := k.p.Engine
	sends := map[*engine.Request]*watch{}
	for _, w := range k.watches(func(w *watch) bool { return w.sends() && !w.cancelled }) {
		sends[w.r] = w
	}
	for _, s := range k.p.buffered {
		sends[s.request] = k.buffered[s.request]
	}
	var left []*watch
	for r := range sends {
		for r.Queued() {
			if err := e.Progress(); err != nil {
				return err
			}
		}
		e.AskToCancel(r)
	}
	for r, w := range sends {
		if err := e.Wait(context.Background(), r.Goal()); err != nil {
			return err
		}
		if r.Status.Cancelled {
			left = append(left, w)
		}
	}
	slices.SortFunc(left, byOrder)
	return k.list(neverReceived, left, site)
}

func (k *checker) awaitFreedSends(string) error {
	_, err := k.p.until(context.Background(), true, func() bool {
		return len(k.watches(func(w *watch) bool { return w.freed && w.sends() && !w.r.Done() })) == 0
	})
	return err
}

func (k *checker) findUnmatched(site string) error {
	return k.list("a receive was freed, and no message came for it", k.watches(func(w *watch) bool { return w.receives() && !w.r.Done() }), site)
}

// endErrands checks the freed receives too.
func (k *checker) endErrands(string) error {
	k.leaving = false
	k.sweep()
	_, err := k.p.until(context.Background(), true, k.reap)
	return err
}
