package check

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

const neverReceived = "a message was never received"

// Finalize implements core.Checker. Only the last session looks for what is left, which might otherwise be another's.
func (k *checker) Finalize(s *core.Session, last bool, caller uintptr) error {
	site := k.site(caller)
	// locked returns a step that is taken under the engine's lock, if wanted.
	locked := func(wanted bool, step func(site string) error) func() error {
		return func() error {
			if !wanted {
				return nil
			}
			return k.p.Locked(func() error { return step(site) })
		}
	}
	barrier := func() error { return s.World.Barrier(caller) }
	finish := func() error { return s.FinishTransfers(s.World == nil) }
	steps := []func() error{
		locked(last, k.findIncomplete), locked(last, k.findUnreceived), finish, locked(true, k.awaitFreedSends),
	}
	if s.World != nil {
		steps = []func() error{
			locked(last, k.findIncomplete), barrier, locked(last, k.cancelSends), finish, barrier, finish, locked(last, k.findUnmatched),
		}
	}
	for _, step := range append(steps, locked(true, k.finishInternal)) {
		if err := step(); err != nil {
			return err
		}
	}
	return Finding(k.p)
}

// reportLeft reports the requests, if there are any, and the call at which they were found.
func (k *checker) reportLeft(what string, left []*request, site string) error {
	const maxListed = 5
	if len(left) == 0 {
		return nil
	}
	var lines []string
	for _, q := range left[:min(len(left), maxListed)] {
		lines = append(lines, q.String())
	}
	if len(left) > maxListed {
		lines = append(lines, fmt.Sprintf("and %d more", len(left)-maxListed))
	}
	return k.report(what, append(lines, site)...)
}

func (k *checker) findIncomplete(site string) error {
	k.finalizing = true
	return k.reportLeft("a request was never completed by a wait or a test", k.openRequests(func(q *request) bool { return !q.freed }), site)
}

// findUnreceived looks for a message that this rank will not receive, and that its sender cannot cancel.
func (k *checker) findUnreceived(site string) error {
	k.pairAll()
	for _, record := range slices.Concat(slices.Collect(maps.Values(k.records))...) {
		from := engine.Transfer{Mode: engine.Receive, Rank: int(record.send.Source), Tag: int(record.send.Tag)}
		if k.p.Engine.Probe(&engine.Comm{Context: record.send.Context}, &from, false, new(engine.Status)) && !record.cancellable {
			return k.report(neverReceived, record.text, site)
		}
	}
	return nil
}

// cancelSends cancels the sends that are still under way once all ranks are finalizing, and reports those for which that
// succeeds: no receive would ever have matched them.
func (k *checker) cancelSends(site string) error {
	e := k.p.Engine
	sends := map[*engine.Request]*request{}
	for _, q := range k.openRequests(func(q *request) bool { return q.sends() && !q.cancelled }) {
		sends[q.r] = q
	}
	for _, r := range e.HoldBufferedSends() {
		sends[r] = k.buffered[r]
	}
	var left []*request
	for r := range sends {
		for r.Queued() {
			if err := e.Progress(); err != nil {
				return err
			}
		}
		e.AskToCancel(r)
	}
	for r, q := range sends {
		if err := e.Wait(context.Background(), r.Goal()); err != nil {
			return err
		}
		if r.Status.Cancelled {
			left = append(left, q)
		}
	}
	slices.SortFunc(left, byOrder)
	return k.reportLeft(neverReceived, left, site)
}

func (k *checker) awaitFreedSends(string) error {
	return k.p.WaitUntil(func() bool {
		return len(k.openRequests(func(q *request) bool { return q.freed && q.sends() && !q.r.Done() })) == 0
	})
}

func (k *checker) findUnmatched(site string) error {
	return k.reportLeft("a receive was freed, and no message came for it", k.openRequests(func(q *request) bool { return q.receives() && !q.r.Done() }), site)
}

// finishInternal checks the freed requests that have completed, and waits for the checker's own.
func (k *checker) finishInternal(string) error {
	k.finalizing = false
	k.sweep()
	return k.p.WaitUntil(k.reap)
}
