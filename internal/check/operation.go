package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
	"github.com/tutti-mpi/tutti/internal/rt/window"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// operation is an RMA call, from its start until it is complete at its target.
type operation struct {
	w     *checkedWindow
	call  window.Access // as it is issued, with the staging's buffer if there is one
	keep  any
	site  string
	epoch epochKind
	order uint64 // among all starts
	size  int    // of the target's data

	use         *use // nil once it is complete at the origin
	staging     *staging
	watchpoints []*watchpoint
	locals      []*openAccess // its buffers, where they lie in windows

	remote *openAccess
	nodes  []*spanNode[*access] // in its target's pending set
}

// epochKind says which calls complete an operation.
type epochKind uint8

const (
	passive epochKind = iota
	fenced
	started
)

// target has an origin's operations on one rank.
type target struct {
	pending    accessSet
	unfinished map[*operation]bool // not yet complete at the origin
	finished   map[*operation]bool // complete there, but not at the target
	lock       *openAccess         // or nil
	post       *postNotice         // that the last MPI_Win_start has matched
}

const (
	// maxTracked bounds the operations of a window that are checked at one time. Further ones are only issued.
	maxTracked = 1 << 16
	// watchedCalls is how many of the gets from one place have watchpoints, which are slow to set.
	watchedCalls = 8
)

func (w *checkedWindow) target(rank int) *target {
	if w.targets[rank] == nil {
		w.targets[rank] = &target{pending: accessSet{}, unfinished: map[*operation]bool{}, finished: map[*operation]bool{}}
	}
	return w.targets[rank]
}

func (o *operation) String() string { return o.site }
func (o *operation) fetches() bool {
	return o.call.Kind != window.Put && o.call.Kind != window.Accumulate
}
func (o *operation) writes() bool {
	return o.call.Kind != window.Get && (o.call.Kind != window.GetAccumulate || o.call.Op != reduce.NoOp)
}

// Access implements rma.Checker.
func (w *checkedWindow) Access(a window.Access, keep any) (made core.Request, err error) {
	if err := w.Admit(&a); err != nil {
		return made, err
	}
	o := &operation{w: w, call: a, keep: keep, site: w.k.site(a.Call.Caller)}
	o.call.WantRequest = a.WantRequest && !a.Blocking
	delayed := false
	w.locked(func() { delayed = a.Rank != engine.ProcNull && o.begin() })
	if delayed {
		return made, nil
	}
	if err := w.issueDelayed(true); err != nil { // accumulates must stay in order
		return made, err
	}
	r, failure := w.Issue(&o.call)
	if failure == nil && o.use == nil {
		failure = w.KeepAlive(keep)
	}
	err = w.k.p.Locked(func() error {
		switch {
		case o.use == nil:
		case failure != nil:
			o.finish()
			o.forget()
		case a.Blocking:
			o.finish()
		default:
			o.issued()
		}
		if failure == nil && a.WantRequest {
			made = w.k.p.Adopt(o.manage(r))
		}
		return failure
	})
	return made, err
}

// begin checks an operation that is about to be issued, and reports whether it has been delayed instead.
func (o *operation) begin() (delayed bool) {
	w, k, a := o.w, o.w.k, &o.call
	if w.InFenceEpoch() {
		o.epoch = fenced
	} else if w.InStartEpoch() {
		o.epoch = started
	}
	if w.tracked < maxTracked {
		w.tracked++
		k.starts++
		o.order = k.starts
		o.claimBuffers()
		o.claimTarget()
		delayed = o.epoch == fenced && !a.WantRequest && !a.Blocking && w.Flavor != window.Dynamic && !k.skips(settings.CheckConflicts)
	}
	switch {
	case delayed:
		w.delayed = append(w.delayed, o)
		o.issued()
	case o.writes():
		w.wrote |= wroteEarly
		if o.epoch == passive {
			w.wrote |= wrotePassively
		}
		k.signal(byMemory)
	case o.use == nil: // its completion will not be seen
		k.observe(byMemory)
	}
	return delayed
}

// claimBuffers checks the origin's side of an operation.
func (o *operation) claimBuffers() {
	k, a := o.w.k, &o.call
	var reads, writes []core.Region
	remote := core.Region{Count: a.Count, Type: a.Type}
	if o.writes() {
		reads, o.size = []core.Region{a.Origin}, sizeOf(a.Origin)
	}
	if a.Kind == window.CompareAndSwap {
		reads = append(reads, core.Region{Addr: a.Compare, Count: 1, Type: a.Type})
	}
	if o.fetches() {
		writes, o.size = []core.Region{a.Result}, sizeOf(remote)
	}
	switch a.Kind {
	case window.Put:
		o.checkTypes(a.Origin, remote, " puts %v into %v")
	case window.Get:
		o.checkTypes(remote, a.Result, " gets %v into %v")
	}
	o.use = k.claimAndWatch(o, reads, writes)
	for _, r := range reads {
		o.locals = append(o.locals, k.openLocal(o.site, r, sizeOf(r), false)...)
	}
	if !o.fetches() {
		return
	}
	o.locals = append(o.locals, k.openLocal(o.site, a.Result, o.size, true)...)
	if !a.Blocking && !o.use.overlaps && !k.skips(settings.CheckBuffers) {
		o.staging = newStaging(a.Result, maxStagedGet)
	}
	if o.staging != nil {
		a.Result = o.staging.private
		copyData(a.Result, o.staging.program, o.size) // an operation that fails leaves the buffer as it was
	}
}

func (o *operation) checkTypes(from, to core.Region, format string) {
	k := o.w.k
	if data := k.signature(from); sizeOf(to) > 0 && !Accepts(k.typeOf(to), data.Digest) {
		k.report(settings.CheckTypes, "the origin and the target of an access to a window differ in their types", o.site+fmt.Sprintf(format, data, k.signature(to)))
	}
}

// claimTarget checks an operation against the origin's others on the same target.
func (o *operation) claimTarget() {
	w, a := o.w, &o.call
	t := w.target(a.Rank)
	spans, twice := merge(appendSpans(nil, core.Region{Addr: uintptr(a.Disp * w.Targets[a.Rank].DispUnit), Count: a.Count, Type: a.Type}, o.size))
	if twice && o.writes() {
		w.k.report(settings.CheckConflicts, "the target datatype of an access to a window has the same bytes twice", o.site)
	}
	o.remote = w.open(o.site, class{Writes: o.writes()}, a.Rank, spans)
	o.remote.Fenced = o.epoch == fenced
	if element := a.Type.Basic(); a.Kind >= window.Accumulate && o.size > 0 {
		o.remote.Element = Of(1, element).Hash
		if element.Size() == element.Extent() {
			o.remote.elementSize = element.Size()
		}
		if o.writes() {
			o.remote.Op = a.Op
		}
	}
	if o.epoch == started && t.post != nil {
		o.remote.Exposure = t.post.exposure
		if o.writes() && o.size > 0 && t.post.assert&window.NoPut != 0 {
			w.k.report(settings.CheckAssertions, wrongNoPut, t.post.site(), w.describe(&access{o.remote.at(spans[0]), o.site, o}))
		}
	}
	conflict := false
	for _, s := range spans {
		own := &access{o.remote.at(s), o.site, o}
		conflict = conflict || w.reportConflicts(t.pending, own, nil)
		o.nodes = append(o.nodes, t.pending.add(own))
	}
}

// issued hands an operation over to the calls that complete it. Until then a get's buffer is poisoned and watched.
func (o *operation) issued() {
	k := o.w.k
	o.w.target(o.call.Rank).unfinished[o] = true
	if o.staging == nil || o.size == 0 {
		return
	}
	o.staging.poison(o.size)
	if !k.binding.Threads || k.watched[o.call.Call.Caller] >= watchedCalls {
		return
	}
	k.watched[o.call.Call.Caller]++
	spans, _ := merge(appendSpans(nil, o.staging.program, o.size))
	first, last := spans[0], spans[len(spans)-1]
	o.watchpoints = append(o.watchpoints, newWatchpoint(first, first.Low))
	if first.Low/8 != (last.High-1)/8 {
		o.watchpoints = append(o.watchpoints, newWatchpoint(last, last.High-1))
	}
}

// manage returns the request for a call that has one, given what Issue has returned.
func (o *operation) manage(r *engine.Request) *engine.Request {
	e := o.w.Engine
	if o.use == nil {
		return cmp.Or(r, e.Request(engine.AlwaysComplete))
	}
	if r.ID() == engine.AlwaysComplete { // which stands for many, and so cannot have hooks
		r = e.Begin(&o.w.Local.Comm, &engine.Transfer{Rank: engine.ProcNull})
		r.Status, r.Owner = engine.EmptyStatus(), o.w.Owner
	}
	q := &request{k: o.w.k, r: r, site: o.site, operation: o}
	q.open()
	return q.k.p.Manage(r, core.Hooks{Finish: q.end, Observer: q})
}

// issueDelayed issues the operations that have been delayed, which may be early: before the fence.
// The caller does not hold the lock.
func (w *checkedWindow) issueDelayed(early bool) (err error) {
	var delayed []*operation
	w.locked(func() {
		delayed, w.delayed = w.delayed, nil
		if early && len(delayed) > 0 {
			w.wrote |= wroteEarly
			w.k.signal(byMemory)
		}
	})
	for _, o := range delayed {
		_, failure := w.Issue(&o.call)
		err = cmp.Or(err, failure)
	}
	return err
}

// operations returns, oldest first, those of an epoch on a rank, or on allTargets, that are not complete at the origin.
// With remote it adds those that are not complete at the target.
func (w *checkedWindow) operations(rank int, epoch epochKind, remote bool) (all []*operation) {
	targets := w.targets
	if rank != allTargets {
		targets = map[int]*target{rank: w.target(rank)}
	}
	for _, t := range targets {
		all = slices.AppendSeq(all, maps.Keys(t.unfinished))
		if remote {
			all = slices.AppendSeq(all, maps.Keys(t.finished))
		}
	}
	all = slices.DeleteFunc(all, func(o *operation) bool { return o.epoch != epoch })
	slices.SortFunc(all, func(a, b *operation) int { return cmp.Compare(a.order, b.order) })
	return all
}

// complete completes those operations at the origin. With remote the caller is about to complete them at the target.
// It does not hold the lock.
func (w *checkedWindow) complete(rank int, epoch epochKind, remote bool) error {
	return w.k.p.Locked(func() error {
		all := w.operations(rank, epoch, remote)
		if err := w.CompleteLocally(); err != nil {
			return err
		}
		for _, o := range all {
			o.finish()
			if remote {
				o.forget()
			}
		}
		return nil
	})
}

// finish checks the buffers of an operation that is complete at the origin, and gives the program its result. It may be called again.
func (o *operation) finish() {
	k, u := o.w.k, o.use
	if u == nil {
		return
	}
	var touched uintptr
	for _, watchpoint := range o.watchpoints {
		if watchpoint != nil {
			touched = cmp.Or(touched, watchpoint.close(o.call.Call.Caller))
		}
	}
	switch {
	case u.overlaps:
	case o.staging != nil && o.staging.changed(o.size), k.changed(u):
		k.report(settings.CheckBuffers, "the buffer of an access to a window was changed before that was complete", o.site, k.findsOtherBytes())
	case touched != 0:
		k.report(settings.CheckBuffers, "the buffer of an access to a window was read before its data had come", o.site,
			k.otherSite("code", touched)+" reads it", fmt.Sprintf("rank %d: only %s completes the access", k.p.Rank(), k.callName()))
	}
	if o.staging != nil {
		o.staging.deliver(o.size)
	}
	u.release()
	o.use, o.staging, o.watchpoints, o.keep = nil, nil, nil, nil
	o.closeLocals()
	t := o.w.target(o.call.Rank)
	delete(t.unfinished, o)
	t.finished[o] = true
	if o.fetches() { // the result shows that it has been applied
		o.applyEarlier()
		o.forget()
		k.observe(byMemory)
	}
}

// applyEarlier notes that the accumulates which are ordered before an atomic operation have been applied, as that has.
func (o *operation) applyEarlier() {
	earlier := func(a *access) bool { return a.operation.order < o.order }
	for c, tree := range o.w.target(o.call.Rank).pending {
		if c.Element == 0 || c.Element != o.remote.Element {
			continue
		}
		for _, own := range o.nodes {
			for n := tree.find(own.span, earlier); n != nil; n = tree.find(own.span, earlier) {
				n.value.operation.applied()
			}
		}
	}
}

// applied notes that an operation no longer accesses its target. It may be called again.
func (o *operation) applied() {
	o.remote.close()
	for _, n := range o.nodes {
		n.remove()
	}
	o.nodes = nil
}

// closeLocals records the accesses to an operation's buffers.
func (o *operation) closeLocals() {
	for _, a := range o.locals {
		a.close()
	}
}

// forget ends a finished operation that is complete at its target. It may be called again.
func (o *operation) forget() {
	t := o.w.target(o.call.Rank)
	if !t.finished[o] {
		return
	}
	delete(t.finished, o)
	o.w.tracked--
	o.applied()
}
