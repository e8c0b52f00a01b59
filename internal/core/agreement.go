package core

import (
	"context"
	"runtime"
	"slices"

	"github.com/tutti-mpi/tutti/internal/coll"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
	"github.com/tutti-mpi/tutti/internal/rt/shmcoll"
)

// What is here wants the engine's lock.

// agreement is a collective of the core's own. All ranks start it at one call of the
// program's and need it at a later one, so a root that may run ahead still can.
type agreement struct {
	words   []int64
	request *engine.Request // nil once it is complete
	// The engine reads these:
	on    *Comm
	steps *plan.Plan
}

// startAgreement combines the ranks' words, or with no operator gathers them.
func (c *Comm) startAgreement(op reduce.Op, own []int64) *agreement {
	at, all := 0, len(own)
	if op == 0 {
		at, all = c.Rank*len(own), c.Size()*len(own)
	}
	a := &agreement{on: c}
	a.words, _ = words(all)
	copy(a.words[at:], own)
	var call engine.Collective
	a.steps = c.describeAgreement(op, a.words, len(own), &call)
	a.request = c.p.Engine.StartInternal(&c.Comm, a.steps, &call)
	c.p.agreements = append(slices.DeleteFunc(c.p.agreements, c.p.over), a)
	return a
}

// describeAgreement is for words on the heap, of which each rank gives so many.
func (c *Comm) describeAgreement(op reduce.Op, words []int64, each int, call *engine.Collective) *plan.Plan {
	args := engine.Arguments{Kind: plan.Allreduce, Op: op, Recv: Region{Addr: raw.Addr(&words[0]), Count: each, Type: datatype.Int64}}
	if op == 0 {
		args.Kind = plan.Allgather
	}
	args.Send = args.Recv
	args.Send.Addr = InPlace
	c.Describe(&args, call) // they have no flaw
	known := c.callOf(tuningKey{kind: args.Kind, class: call.SizeClass()}, false)
	known.InPlace = true
	return coll.Choose(known).Plan(known)
}

// over reports whether an agreement is complete.
func (p *Process) over(a *agreement) bool {
	if a.request != nil && a.request.Done() {
		p.Engine.Free(a.request)
		a.request = nil
	}
	return a.request == nil
}

func (p *Process) conclude(a *agreement) error {
	if p.over(a) {
		return nil
	}
	// Another thread may free the request meanwhile, so it cannot be the goal.
	_, err := p.until(context.Background(), true, func() bool {
		if p.over(a) {
			return true
		}
		p.Engine.WaitRecord.Expect(a.request)
		return false
	})
	return err
}

// shelfState is how far a communicator has come with its shelves.
type shelfState uint8

const (
	shelvesUnasked shelfState = iota
	shelvesOffered
	shelvesInUse
	shelvesNone
)

func (c *Comm) layout() coll.Layout {
	if c.spread == nil {
		c.spread = new(coll.NewLayout(c.nodes()))
		c.spread.Network = c.spread.Network || c.p.place.Apart()
		if c.spread.Nodes() == 1 {
			c.spread.CPUs = c.p.crowdedCPUs
		}
	}
	return *c.spread
}

// wantsShelves reports whether the ranks have yet to agree on shelves that they could use.
func (c *Comm) wantsShelves() bool {
	layout := c.layout()
	return c.shelves < shelvesInUse && layout.Nodes() < c.Size() && !c.p.place.Apart()
}

func (c *Comm) offerShelf() {
	if c.shelves != shelvesUnasked {
		return
	}
	var offer shmcoll.Offer
	if layout := c.layout(); !layout.Lonely(c.Rank) {
		c.board, offer = c.p.Engine.Segments.Reserve()
		if c.board != nil && c.p.Engine.Threaded() {
			c.cleanup = runtime.AddCleanup(c, c.p.retireBoard, c.board)
		}
	}
	c.shelves, c.offers = shelvesOffered, c.startAgreement(0, []int64{offer.Row, offer.Round})
}

// agreeOnShelves puts them to use if every rank has one to give.
func (c *Comm) agreeOnShelves() error {
	c.offerShelf()
	if err := c.p.conclude(c.offers); err != nil {
		return err
	}
	var offers []shmcoll.Offer
	for pair := range slices.Chunk(c.offers.words, 2) {
		offers = append(offers, shmcoll.Offer{Row: pair[0], Round: pair[1]})
	}
	c.offers = nil
	if slices.ContainsFunc(offers, func(o shmcoll.Offer) bool { return o.Row < 0 }) {
		c.dropShelf()
		return nil
	}
	c.ForgetPlans() // a plan in stages is another with shelves
	c.shelves = shelvesInUse
	if c.board != nil {
		c.p.Engine.Segments.Attach(c.board, c.Peers, offers)
		c.Segments = raw.RefTo(c.board)
	}
	return nil
}

func (c *Comm) dropShelf() {
	c.shelves = shelvesNone
	if c.board != nil {
		c.cleanup.Stop()
		c.p.Engine.Segments.Retire(c.board)
		c.board = nil
	}
}

// retireBoard takes the lock itself.
func (p *Process) retireBoard(b *shmcoll.View) {
	if p.Engine.Enter() == nil {
		defer p.Engine.Unlock()
		p.Engine.Segments.Retire(b)
	}
}

// Release gives back what a communicator holds for its blocking collectives, sooner than the
// collector would. Any that follow must do so on all its ranks. It takes the lock itself.
func (c *Comm) Release() {
	c = c.whole()
	if c.p.Engine.Enter() == nil {
		defer c.p.Engine.Unlock()
		c.unmix()
		c.dropShelf()
		c.closeJournal()
		c.ForgetPlans()
		c.tunings = nil
	}
}
