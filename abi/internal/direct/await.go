package direct

import (
	"context"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/gocall"
)

// Both routes wait for and test arrays of requests with the code in this file. That changes nothing that the program
// sees, so a direct call can still be left to the cgo route afterwards.

// tally describes an array of requests. With more than four fields, the compiler would keep it in memory.
type tally struct {
	pending, done int // those that are in progress, and those that are complete but still active
	lastDone      int // the index of the last of the latter
	found         findings
}

// findings says what else the array holds.
type findings uint8

const (
	needsCore findings = 1 << iota // a request is managed or has failed
	invalid                        // a handle names no request
	// A request that needs recovery ends a call for all of them, since the others may never complete.
	failing // there is one
	failed  // one of those is complete
)

// findingsOf is for a request that is managed or has failed.
func findingsOf(r *engine.Request) findings {
	switch {
	case !r.Active() || !r.Status.NeedsRecovery():
		return needsCore
	case r.Done():
		return needsCore | failing | failed
	}
	return needsCore | failing
}

// tallyOf describes the requests. If how has One, it stops at the first that is complete.
//
//tutti:inline
func tallyOf(e *engine.Engine, how handle.How, handles []handle.Handle) (t tally) {
	for i, h := range handles {
		if h != completeSend {
			r := e.Request(h.RequestID())
			if r == nil || r.Probed() {
				if h != handle.MPI_REQUEST_NULL {
					t.found |= invalid
				}
				continue
			}
			if r.Managed || r.Status.Failed() {
				t.found |= findingsOf(r)
			}
			if !r.Done() {
				t.pending++
				continue
			} else if !r.Active() {
				continue
			}
		}
		t.done++
		t.lastDone = i
		if how&handle.One != 0 {
			break
		}
	}
	return t
}

// await waits until a call has something to return, and returns the tally. Unless how has Block, it polls at most once.
//
//tutti:inline
func (c *Call) await(e *engine.Engine, how handle.How, handles []handle.Handle) (tally, error) {
	if how&(handle.All|handle.One) == 0 { // the caller wants all that can complete, not just those that an earlier call has seen
		e.AdvanceFor(len(handles))
		e.Advance()
	}
	for polled := false; ; polled = true {
		var err error
		switch t := tallyOf(e, how, handles); {
		case t.found&invalid != 0, t.found&needsCore != 0 && how&handle.ThroughCgo == 0:
			return t, gocall.ErrDirect
		case t.pending == 0 && how&handle.All != 0:
			e.Flush()
			return t, nil
		case t.pending == 0, t.done > 0 && how&handle.All == 0, t.found&failed != 0, polled && how&handle.Block == 0:
			return t, nil
		case how&handle.Block == 0:
			if how&handle.All != 0 {
				e.AdvanceFor(len(handles))
			}
			e.Poll()
			if e.WaitRecord.CountEmptyTest(len(handles)) { // if the poll has completed something, the record shows that as progress
				c.answerTest(e, firstPending(e, how, handles))
			}
		case how&handle.All != 0 && t.found&failing == 0:
			if all, err := c.awaitAll(e, how, handles); all || err != nil {
				return tally{}, err
			}
		default:
			err = c.wait(e, how, e.NextEvent())
		}
		if err != nil {
			return tally{}, err
		}
	}
}

// answerTest is not inlined, so that the tests that need no answer stay short.
//
//go:noinline
func (c *Call) answerTest(e *engine.Engine, r *engine.Request) { e.WaitRecord.AnswerTest(c.Call(), r) }

// firstPending returns a request that holds up a test of all of them, or nil for any other test.
//
//go:noinline
func firstPending(e *engine.Engine, how handle.How, handles []handle.Handle) *engine.Request {
	for i := 0; i < len(handles) && (how&handle.All != 0 || len(handles) == 1); i++ {
		if r := e.Request(handles[i].RequestID()); r != nil && !r.Done() {
			return r
		}
	}
	return nil
}

// awaitAll reports whether all the requests are complete. It returns early when the rank hears of a death or a revocation.
//
//tutti:inline
func (c *Call) awaitAll(e *engine.Engine, how handle.How, handles []handle.Handle) (bool, error) {
	since := e.FailureMark()
	for i := len(handles) - 1; i >= 0; i-- { // the last is likely to complete last
		r := e.Request(handles[i].RequestID())
		if r == nil {
			continue
		}
		if !r.Done() {
			if err := c.wait(e, how, r.GoalOrFailure(since)); err != nil || !r.Done() {
				return false, err
			}
		}
		if r.Status.Failed() && how&handle.ThroughCgo == 0 {
			return false, gocall.ErrDirect
		}
	}
	return true, nil
}

//tutti:inline
func (c *Call) wait(e *engine.Engine, how handle.How, goal engine.Goal) error {
	if how&handle.ThroughCgo != 0 {
		return gocall.Do(func() error { return e.Wait(context.Background(), goal) })
	}
	e.WaitDirect(goal, c.Call())
	return nil
}

// isDone reports whether h names a request that is complete but still active.
//
//tutti:inline
func isDone(e *engine.Engine, h handle.Handle) bool {
	r := e.Request(h.RequestID())
	return r != nil && r.Active() && r.Done()
}

// awaitOne is await for a call that returns one request. It returns its index, or MPI_UNDEFINED.
//
//tutti:inline
func (c *Call) awaitOne(e *engine.Engine, how handle.How, handles []handle.Handle) (index int, ready bool, err error) {
	if len(handles) >= engine.LongArray {
		if i := findDone(e, handles); i >= 0 {
			index, handles = i, handles[i:i+1]
		}
	}
	t, err := c.await(e, how|handle.One, handles)
	if err != nil || t.done == 0 {
		return handle.MPI_UNDEFINED, err == nil && t.pending == 0, err
	}
	return index + t.lastDone, true, nil
}

// lastDone is the index at which findDone last found a request. The engine's lock guards it.
var lastDone int

// findDone returns the index of a request that isDone in a long array, or -1. It starts where it last found one, so that
// a loop of MPI_Waitany is not quadratic.
func findDone(e *engine.Engine, handles []handle.Handle) int {
	for pass := range 2 {
		if pass > 0 {
			e.AdvanceFor(len(handles))
		}
		i := lastDone % len(handles)
		for range handles {
			if isDone(e, handles[i]) {
				lastDone = i
				return i
			}
			i++
			if i == len(handles) {
				i = 0
			}
		}
	}
	return -1
}
