package core

import (
	"slices"

	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
)

// agreement is a small non-blocking collective of core's own. All ranks start it during one of the program's calls and
// wait for it in a later one, so a root that may run ahead still can.
type agreement struct {
	words   []int64
	request *engine.Request // nil once it is complete
	// Kept alive for the engine:
	on    *Comm
	steps *plan.Plan
}

// startAgreement starts an allreduce of the ranks' words.
func (c *Comm) startAgreement(op reduce.Op, own []int64) *agreement {
	a := &agreement{on: c}
	a.words, _ = HeapWords(len(own))
	copy(a.words, own)
	var call engine.Collective
	a.steps = c.describeAgreement(op, a.words, &call)
	a.request = c.p.Engine.StartInternal(&c.Comm, a.steps, &call)
	c.p.agreements = append(slices.DeleteFunc(c.p.agreements, c.p.reapAgreement), a)
	return a
}

// describeAgreement fills in call and returns its plan. words is on the heap.
func (c *Comm) describeAgreement(op reduce.Op, words []int64, call *engine.Collective) *plan.Plan {
	all := Region{Addr: raw.Addr(&words[0]), Count: len(words), Type: datatype.Int64}
	_ = c.Describe(&Arguments{Kind: plan.Allreduce, Op: Op{Predefined: op}, Send: Region{Addr: InPlace, Type: all.Type}, Recv: all}, call) // they are valid
	return c.planByModel(call)
}

// reapAgreement reports whether an agreement is complete, and if so frees its request.
func (p *Process) reapAgreement(a *agreement) bool {
	if a.request != nil && a.request.Done() {
		p.Engine.Free(a.request)
		a.request = nil
	}
	return a.request == nil
}

func (p *Process) waitForAgreement(a *agreement) error {
	if p.reapAgreement(a) {
		return nil
	}
	// Another thread may free the request meanwhile, so this cannot wait on the request itself.
	return p.WaitUntil(func() bool {
		if p.reapAgreement(a) {
			return true
		}
		p.Engine.WaitRecord.Expect(a.request)
		return false
	})
}
