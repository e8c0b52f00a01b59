package core

import (
	"context"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/check"
	"github.com/tutti-mpi/tutti/internal/coll"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// audit compares the ranks' arguments ahead of a collective. Whatever they have called, their cards
// go up one tree, whose root reports a difference or else lets them go on. If sizes may differ from
// pair to pair, they then send cards where the data will go, and the outcome goes up the tree again.
//
// It is a plan, whose Reduce steps call back here, so it advances in any wait.
type audit struct {
	on     *Comm // as the program named it
	site   string
	inputs []Region
	hidden bool // the collective is a step of another call
	call   engine.Collective

	own                check.Card
	edges              *coll.Edges // or nil
	outgoing, expected []check.Card

	cards    []check.Card // those from the edges, then the one that goes up the tree, then one that has come along it
	steps    plan.Plan
	actions  []func()         // for the Reduce steps that are left
	operator *engine.Operator // which takes the next of those
}

// run waits for the audit. It takes the engine's lock.
func (u *audit) run() error {
	p := u.on.p
	if err := p.Engine.Enter(); err != nil {
		return err
	}
	defer p.Engine.Unlock()
	defer runtime.KeepAlive(u)
	r := u.start(nil)
	if k := p.checker; k.leaving { // a rank that is stuck in a send to this one will never come
		if _, err := p.until(context.Background(), true, func() bool { return r.Done() || k.findStrays(u.site) != nil }); err != nil {
			return err
		}
	}
	_, err := p.block(r)
	return err
}

// start wants the engine's lock. If the ranks agree, then is called without it.
func (u *audit) start(then func()) *engine.Request {
	u.cards = make([]check.Card, len(u.expected)+2)
	merged := &u.cards[len(u.expected)]
	*merged = u.own
	u.climb()
	if u.edges != nil {
		u.steps.Steps = append(u.steps.Steps, u.edges.Plan().Steps...)
		u.act(func() {
			for i, source := range u.edges.Sources {
				if card := &u.cards[i]; source >= 0 && merged.Differs == check.None {
					card.Merge(&u.expected[i])
					if card.Differs != check.None {
						*merged = *card
					}
				}
			}
		})
		u.climb()
	}
	if then != nil {
		u.act(then)
	}
	u.steps.Parts, u.call.In, u.call.Out = 1, bufferOfCards(u.outgoing), bufferOfCards(u.cards)
	op := UserOp(func(_, _ uintptr, _ int) {
		action := u.actions[0]
		u.actions = u.actions[1:]
		action()
	})
	u.operator = op.User
	u.call.SetOperator(0, raw.RefTo(op.User), datatype.Byte)
	whole := u.on.whole()
	whole.audits++
	return whole.p.Engine.StartConsistencyCheck(&whole.Comm, whole.audits, &u.steps, &u.call)
}

func bufferOfCards(cards []check.Card) engine.Items {
	return engine.ItemsOf(Region{Addr: raw.Addr(unsafe.SliceData(cards)), Count: int(unsafe.Sizeof(check.Card{})), Type: datatype.Byte}, len(cards))
}

// treeCard returns the span of the card that goes up the tree, or with 1 of that which has come.
func (u *audit) treeCard(which int) plan.Span {
	return plan.Span{Buffer: plan.Out, First: int32(len(u.expected) + which), Count: 1}
}

func (u *audit) add(steps ...plan.Step) { u.steps.Steps = append(u.steps.Steps, steps...) }

// act calls f, without the lock, once the transfers so far are complete.
func (u *audit) act(f func()) {
	u.add(plan.Step{Op: plan.Wait}, plan.Step{Op: plan.Reduce, Dst: u.treeCard(0), Src: u.treeCard(1), Right: u.treeCard(0)})
	u.actions = append(u.actions, f)
}

// climb adds the way up a binomial tree and down again.
func (u *audit) climb() {
	whole := u.on.whole()
	rank, size := int32(whole.Rank), int32(whole.Size())
	merged, come := &u.cards[len(u.expected)], &u.cards[len(u.expected)+1]
	var down []plan.Step
	for bit := int32(1); rank&bit == 0 && rank+bit < size; bit <<= 1 {
		u.add(plan.Step{Op: plan.Recv, Peer: rank + bit, Dst: u.treeCard(1)})
		u.act(func() {
			// The root need not wait for ranks that the difference may have stranded.
			merged.Merge(come)
			if rank == 0 && merged.Differs != check.None {
				u.judge(merged)
			}
		})
		down = append(down, plan.Step{Op: plan.Send, Peer: rank + bit, Src: u.treeCard(0)})
	}
	if parent := rank & (rank - 1); rank == 0 {
		u.act(func() { u.judge(merged) })
	} else {
		u.add(plan.Step{Op: plan.Send, Peer: parent, Src: u.treeCard(0)}, plan.Step{Op: plan.Recv, Peer: parent, Dst: u.treeCard(1)}, plan.Step{Op: plan.Wait})
	}
	u.add(down...)
	u.add(plan.Step{Op: plan.Wait})
}

// judge halts the rank, and so the plan, if the job outlives a finding.
func (u *audit) judge(card *check.Card) {
	p, title := u.on.p, u.on.title()
	switch {
	case card.Differs == check.OtherCall:
		p.Halt(p.checker.found(fmt.Sprintf("the ranks of %s call different collectives, or call them in different orders", title), card.Text()))
	case card.Differs != check.None:
		p.Halt(p.checker.found(fmt.Sprintf("the ranks of %s disagree about the %v of a collective", title, card.Differs), card.Text()))
	case !card.HasRoot:
		p.Halt(p.checker.found(fmt.Sprintf("no rank of %s gives MPI_ROOT as the root of a collective", title), card.Text()))
	}
}
