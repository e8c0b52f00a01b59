package check

import (
	"fmt"
	"runtime"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/coll"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Collective implements core.Checker. A persistent collective is checked as it is made, which may wait for the other
// ranks. A non-blocking one is started by its check, so ranks that disagree never get its result.
func (k *checker) Collective(c *core.Comm, a core.Arguments, form core.Form, r *engine.Request) error {
	u := k.newConsistencyCheck(c, &a, form)
	return k.p.Locked(func() error {
		if form == core.Blocking {
			return u.run()
		}
		q := &request{k: k, r: r, site: u.site, on: c, inputs: u.inputs}
		start := func() error {
			q.begin()
			k.p.Engine.Start(r)
			return nil
		}
		k.p.Manage(r, core.Hooks{Keep: k.p.HooksOf(r).Keep, Start: start, Finish: q.end, Observer: q})
		if form == core.Persistent {
			return u.run()
		}
		r.Persistent = false
		q.begin()
		r.Postpone()
		k.leaveRunning(u.start(func() {
			_ = k.p.Locked(func() error { // it fails only on a halted rank
				k.p.Engine.Start(r)
				return nil
			})
		}), u)
		return nil
	})
}

// consistencyCheck compares the ranks' arguments ahead of a collective. Whatever they have called, their call
// signatures are merged up one tree, whose root reports a difference or else lets them go on. If sizes may differ from
// pair to pair, the ranks then send signatures where the data will go, and the outcome goes up the tree again.
//
// It runs as a plan whose Reduce steps call back here, so it advances in any wait.
type consistencyCheck struct {
	k      *checker
	on     *core.Comm // as the program named it
	site   string
	inputs []core.Region // the collective's send buffers
	hidden bool          // the collective is a step of another call, such as MPI_Comm_dup
	call   engine.Collective

	own                callSignature
	peers              *coll.Edges     // whom to compare with pair by pair, or nil
	outgoing, expected []callSignature // for each of those targets and sources

	received []callSignature // one from each source, then the merged one, then the latest from the tree
	steps    plan.Plan
	actions  []func()         // one for each Reduce step that is left
	operator *engine.Operator // calls the next action
}

// run starts the check and waits for it.
func (u *consistencyCheck) run() error {
	k := u.k
	defer runtime.KeepAlive(u)
	r := u.start(nil)
	if k.finalizing { // a rank that is stuck in a send to this one will never join the check
		if err := k.p.WaitUntil(func() bool { return r.Done() || k.findUnreceived(u.site) != nil }); err != nil {
			return err
		}
	}
	_, err := k.p.WaitAndFree(r)
	return err
}

// start starts the check. If the ranks agree, then is called without the lock, unless it is nil.
func (u *consistencyCheck) start(then func()) *engine.Request {
	u.received = make([]callSignature, len(u.expected)+2)
	merged := &u.received[len(u.expected)]
	*merged = u.own
	u.addTree()
	if u.peers != nil {
		u.add(u.peers.Plan(plan.Alltoall).Steps...)
		u.addAction(func() {
			for i, source := range u.peers.Sources {
				if source < 0 || merged.Differs != same {
					continue
				}
				u.received[i].Merge(&u.expected[i])
				if u.received[i].Differs != same {
					*merged = u.received[i]
				}
			}
		})
		u.addTree()
	}
	if then != nil {
		u.addAction(then)
	}
	u.steps.Parts = 1
	u.call.In, u.call.Out = itemsOf(u.outgoing), itemsOf(u.received)
	op := core.UserOp(func(_, _ uintptr, _ int) {
		action := u.actions[0]
		u.actions = u.actions[1:]
		action()
	})
	u.operator = op.User
	u.call.User, u.call.Element = raw.RefTo(op.User), raw.RefTo(datatype.Byte)
	whole := u.on.Whole()
	whole.Checks++
	return u.k.p.Engine.StartConsistencyCheck(&whole.Comm, whole.Checks, &u.steps, &u.call)
}

func itemsOf(signatures []callSignature) engine.Items {
	return engine.ItemsOf(core.Region{Addr: raw.Addr(unsafe.SliceData(signatures)), Count: int(unsafe.Sizeof(callSignature{})), Type: datatype.Byte}, len(signatures))
}

// The slots that the tree uses.
const mergedSlot, incomingSlot = 0, 1

// treeSpan returns the span of one of those slots, which follow the signatures from the sources.
func (u *consistencyCheck) treeSpan(slot int) plan.Span {
	return plan.Span{Buffer: plan.Out, First: int32(len(u.expected) + slot), Count: 1}
}

func (u *consistencyCheck) add(steps ...plan.Step) { u.steps.Steps = append(u.steps.Steps, steps...) }

// addAction adds steps that call f, without the lock, once the transfers so far are complete.
func (u *consistencyCheck) addAction(f func()) {
	u.add(plan.Step{Op: plan.Wait}, plan.Step{Op: plan.Reduce, Dst: u.treeSpan(mergedSlot), Src: u.treeSpan(incomingSlot), Right: u.treeSpan(mergedSlot)})
	u.actions = append(u.actions, f)
}

// addTree adds the steps that merge the signatures up a binomial tree, and release the ranks down it.
func (u *consistencyCheck) addTree() {
	whole := u.on.Whole()
	rank, size := int32(whole.Rank), int32(whole.Size())
	merged, incoming := &u.received[len(u.expected)], &u.received[len(u.expected)+1]
	var down []plan.Step
	for bit := int32(1); rank&bit == 0 && rank+bit < size; bit <<= 1 {
		u.add(plan.Step{Op: plan.Recv, Peer: rank + bit, Dst: u.treeSpan(incomingSlot)})
		u.addAction(func() {
			// The root need not wait for ranks that the difference may have left stuck.
			merged.Merge(incoming)
			if rank == 0 && merged.Differs != same {
				u.reportDifference(merged)
			}
		})
		down = append(down, plan.Step{Op: plan.Send, Peer: rank + bit, Src: u.treeSpan(mergedSlot)})
	}
	if parent := rank & (rank - 1); rank == 0 {
		u.addAction(func() { u.reportDifference(merged) })
	} else {
		u.add(plan.Step{Op: plan.Send, Peer: parent, Src: u.treeSpan(mergedSlot)}, plan.Step{Op: plan.Recv, Peer: parent, Dst: u.treeSpan(incomingSlot)}, plan.Step{Op: plan.Wait})
	}
	u.add(down...)
	u.add(plan.Step{Op: plan.Wait})
}

// reportDifference reports what is wrong with the merged signatures, if anything. If the job outlives the finding, it
// halts the rank at once, which stops the plan.
func (u *consistencyCheck) reportDifference(merged *callSignature) {
	var what string
	switch {
	case merged.Differs == otherCall:
		what = "the ranks of " + commName(u.on) + " call different collectives, or call them in different orders"
	case merged.Differs != same:
		what = fmt.Sprintf("the ranks of %s disagree about the %v of a collective", commName(u.on), merged.Differs)
	case !merged.HasRoot:
		what = "no rank of " + commName(u.on) + " gives MPI_ROOT as the root of a collective"
	default:
		return
	}
	u.k.p.Halt(u.k.report(what, merged.Text()))
}
