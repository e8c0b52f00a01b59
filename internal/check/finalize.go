package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/settings"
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
	barrier := func() error { return awaitSurvivors(s.World, caller) }
	windows := func() error { return k.finishWindows(site, caller) }
	finish := func() error { return s.FinishTransfers(s.World == nil) }
	steps := []func() error{locked(last, k.findIncomplete), finish, locked(true, k.awaitFreedSends)}
	if s.World != nil {
		steps = []func() error{
			locked(last, k.findIncomplete), barrier, windows, locked(last, k.cancelSends), finish, barrier, finish, locked(last, k.findUnmatched),
		}
	}
	for _, step := range append(steps, locked(true, k.finishInternal)) {
		if err := step(); err != nil {
			return err
		}
	}
	if s.World != nil { // a rank with findings may be about to end the job, so all must have reported theirs
		if err := barrier(); err != nil {
			return err
		}
	}
	if !last {
		return nil
	}
	return k.conclude()
}

// awaitSurvivors is a checked barrier that works after a death or a revocation too. Those may fail the
// barrier on some ranks alone, so an agreement follows it on all.
func awaitSurvivors(world *core.Comm, caller uintptr) error {
	err := world.Barrier(caller)
	if err == nil || fault.NeedsRecovery(err) {
		_, err = world.Agree(0, caller)
	}
	if errors.Is(err, fault.ProcFailed) {
		return nil
	}
	return err
}

// reportLeft reports the requests that are left, in a finding for each place, and the call at which they were found.
func (k *checker) reportLeft(kind settings.CheckKinds, what string, left []*request, site string) {
	const maxListed = 5
	var places []string
	byPlace := map[string][]*request{}
	for _, q := range slices.DeleteFunc(left, func(q *request) bool { return q.reported }) {
		place := placeOf("", q.site)
		if byPlace[place] == nil {
			places = append(places, place)
		}
		byPlace[place] = append(byPlace[place], q)
		q.reported = true
	}
	for _, place := range places {
		var lines []string
		alike := byPlace[place]
		for _, q := range alike[:min(len(alike), maxListed)] {
			lines = append(lines, q.String())
		}
		if len(alike) > maxListed {
			lines = append(lines, fmt.Sprintf("and %d more", len(alike)-maxListed))
		}
		k.report(kind, what, append(lines, site)...)
	}
}

// findIncomplete reports the requests that the program still holds, and frees them for it.
func (k *checker) findIncomplete(site string) error {
	k.finalizing = true
	held := func(q *request) bool { return !q.freed }
	k.reportLeft(settings.CheckRequests, "a request was never completed by a wait or a test", k.openRequests(held), site)
	k.reportLeft(settings.CheckLeaks, "a persistent request was never freed", slices.SortedFunc(maps.Keys(k.persistent), byOrder), site)
	for _, q := range k.openRequests(held) {
		q.abandon()
		q.operation = nil // its buffers may be gone
		if q.r.Probed() {
			k.p.Engine.StartProbed(q.r, buffer.Buffer{})
		}
	}
	k.dropUnreceived(site)
	return nil
}

// dropUnreceived reports the messages that this rank will not receive, and that their senders cannot cancel. It drops
// them, so that those can go on.
func (k *checker) dropUnreceived(site string) {
	k.pairAll()
	e := k.p.Engine
	for _, record := range slices.Concat(slices.Collect(maps.Values(k.records))...) {
		on := engine.Comm{Context: record.send.Context}
		from := engine.Transfer{Mode: engine.Receive, Rank: int(record.send.Source), Tag: int(record.send.Tag)}
		if record.cancellable || !e.Probe(&on, &from, true, new(engine.Status)) {
			continue
		}
		k.report(settings.CheckRequests, neverReceived, record.text, site)
		dropped := e.DropMessage(on.Context, from)
		k.setRecords(dropped, k.records[dropped][1:])
	}
}

// cancelSends cancels the sends that are still under way once all ranks are finalizing, and reports those for which that
// succeeds: no receive would ever have matched them.
func (k *checker) cancelSends(site string) error {
	e := k.p.Engine
	sends := map[*engine.Request]*request{}
	for _, q := range k.openRequests(func(q *request) bool { return q.sends() && !q.cancelled }) {
		sends[q.message()] = q
	}
	for _, s := range k.buffering.sends {
		sends[s.r] = s.q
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
	k.reportLeft(settings.CheckRequests, neverReceived, left, site)
	return nil
}

func (k *checker) awaitFreedSends(string) error {
	return k.p.WaitUntil(func() bool {
		return k.reapReleased() && len(k.openRequests(func(q *request) bool { return q.freed && q.sends() && !q.r.Done() })) == 0
	})
}

func (k *checker) findUnmatched(site string) error {
	left := k.openRequests(func(q *request) bool { return q.receives() && !q.r.Done() })
	k.reportLeft(settings.CheckRequests, "a receive was freed, and no message came for it", left, site)
	return nil
}

// finishInternal checks the freed requests that have completed, and waits for the checker's own.
func (k *checker) finishInternal(string) error {
	k.finalizing = false
	k.sweep()
	k.reapReleased()
	return k.p.WaitUntil(k.reap)
}
