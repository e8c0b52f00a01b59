package core

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
	"github.com/tutti-mpi/tutti/internal/settings"
)

var errKilled = errors.New("killed by the test")

func openFaultTolerant(t *testing.T, ranks int) job {
	values := settings.Defaults()
	values.FaultTolerance = true
	return openJob(t, ranks, values, time.Minute)
}

// without kills some ranks, and returns the others once they have heard of that.
func (j job) without(t *testing.T, dead ...int) job {
	for _, rank := range dead {
		j[rank].p.Kill(errKilled)
	}
	survivors := slices.DeleteFunc(slices.Clone(j), func(c *Comm) bool { return c.p.Engine.Halted() })
	survivors.progress(t)
	return survivors
}

func wantClass(t *testing.T, what string, err error, class fault.Class) {
	t.Helper()
	if fault.ClassOf(err) != class {
		t.Errorf("%s: got %v, want %v", what, err, class)
	}
}

func started(t *testing.T, c *Comm, mode Mode, b []byte, rank, tag int) *Request {
	t.Helper()
	q, err := c.Start(transfer(mode, b, rank, tag))
	must(t, err)
	return &q
}

func waitFor(c *Comm, q *Request) error {
	_, err := c.p.Wait(background, q)
	return err
}

func TestDeathFailsOnlyWhatDependsOnTheDead(t *testing.T) {
	j := openFaultTolerant(t, 3)
	c := j[0]
	must(t, c.Do(transfer(Standard, nil, 2, 9), nil)) // so that later sends could take the shortest path
	must(t, j[2].Do(transfer(Standard, noise(8, 1), 0, 1), nil))
	long, receive := started(t, c, Standard, noise(1<<20, 1), 2, 0), started(t, c, Receive, nil, 2, 0)
	fromSurvivor := started(t, c, Receive, nil, 1, 0)
	j.without(t, 2)

	wantClass(t, "a send under way", waitFor(c, long), fault.ProcFailed)
	if err := waitFor(c, receive); err == nil || err.Error() != "a process has failed: rank 2 of MPI_COMM_WORLD has died" {
		t.Errorf("a posted receive: %v", err)
	}
	if c.SendInline(2, 0, 0, 0) {
		t.Error("an inline send has gone")
	}
	wantClass(t, "a short send", c.Do(transfer(Standard, nil, 2, 0), nil), fault.ProcFailed)
	wantClass(t, "a non-blocking send", waitFor(c, started(t, c, Standard, nil, 2, 0)), fault.ProcFailed)
	wantClass(t, "a barrier", c.Barrier(0), fault.ProcFailed)
	q, err := c.StartCollective(&Arguments{Kind: plan.Barrier}, Nonblocking, Kept{})
	must(t, err)
	wantClass(t, "a non-blocking barrier", waitFor(c, &q), fault.ProcFailed)
	_, err = c.Probe(background, Probe{Source: 2, Tag: 0, Block: true})
	wantClass(t, "a probe", err, fault.ProcFailed)

	last := heap[byte](8)
	if _, err := do(c, transfer(Receive, last, 2, 1)); err != nil || !bytes.Equal(last, noise(8, 1)) {
		t.Errorf("its last message came as %v, with %v", last, err)
	}
	must(t, j[1].Do(transfer(Standard, nil, 0, 0), nil))
	must(t, waitFor(c, fromSurvivor))
}

func TestHalfOfAnExchangeOutlivesTheOther(t *testing.T) {
	j := openFaultTolerant(t, 3).without(t, 2)
	in, out := heap[byte](1<<20), noise(1<<20, 1)
	j.run(t, func(c *Comm) error {
		if c.Rank == 1 {
			_, err := do(c, transfer(Receive, in, 0, 0))
			return err
		}
		wantClass(t, "the exchange", c.Exchange(transfer(Standard, out, 1, 0), transfer(Receive, nil, 2, 0), false, new(Status)), fault.ProcFailed)
		return nil
	})
	if !bytes.Equal(in, out) {
		t.Error("the message to the survivor is wrong")
	}
}

func TestWildcardReceiveWaitsAgainOnceFailuresAreAcknowledged(t *testing.T) {
	j := openFaultTolerant(t, 4)
	c, in := j[0], heap[byte](8)
	kept, matched := started(t, c, Receive, in, AnySource, 1), started(t, c, Receive, nil, AnySource, 2)
	cancelled, freed := started(t, c, Receive, nil, AnySource, 3), started(t, c, Receive, nil, AnySource, 4)
	j.without(t, 3)
	j.without(t, 1)
	for _, q := range []*Request{kept, kept, matched, cancelled, freed} {
		wantClass(t, "a wait", waitFor(c, q), fault.ProcFailedPending)
	}
	_, err := do(c, transfer(Receive, nil, AnySource, 1))
	wantClass(t, "a blocking receive", err, fault.ProcFailed)

	must(t, j[2].Do(transfer(Standard, nil, 0, 2), nil))
	must(t, errors.Join(waitFor(c, matched), c.p.Free(freed), c.p.Cancel(cancelled)))
	if s, err := c.p.Wait(background, cancelled); err != nil || !s.Cancelled {
		t.Errorf("the cancelled receive ended with %+v and %v", s, err)
	}
	if failed, err := c.Failed(); err != nil || !slices.Equal(failed.Peers(), []int32{3, 1}) {
		t.Errorf("the failed ranks are %v: %v", failed, err)
	}
	if n, _ := c.AckFailed(1); n != 1 {
		t.Errorf("%d failures are acknowledged", n)
	}
	wantClass(t, "a wait with one failure left", waitFor(c, kept), fault.ProcFailedPending)
	if n, _ := c.AckFailed(math.MaxInt); n != 2 {
		t.Errorf("%d failures are acknowledged", n)
	}
	if _, done, err := c.p.Test(kept, false); done || err != nil {
		t.Errorf("the receive has ended, with %v", err)
	}
	must(t, j[2].Do(transfer(Standard, noise(8, 1), 0, 1), nil))
	if s, err := c.p.Wait(background, kept); err != nil || s.Source != 2 || !bytes.Equal(in, noise(8, 1)) {
		t.Errorf("the receive ended with %+v and %v", s, err)
	}
}

func TestDeathInterruptsAWildcardReceiveOnAFreedCommunicator(t *testing.T) {
	world := openFaultTolerant(t, 2)
	c := world.dup(t)[0]
	q := started(t, c, Receive, nil, AnySource, 0)
	c.Release()
	world.without(t, 1)
	_, _, err := c.p.Test(q, false)
	wantClass(t, "the receive", err, fault.ProcFailedPending)
}

func TestReceiveThatIsInterruptedAtOnceKeepsItsBuffer(t *testing.T) {
	c := openFaultTolerant(t, 2).without(t, 1)[0]
	if q := started(t, c, Receive, heap[byte](8), AnySource, 0); !q.r.Interrupted() || c.p.HooksOf(q.r).Keep[0] == nil {
		t.Error("the receive is not interrupted, or nothing keeps its buffer alive")
	}
}

func (j job) dup(t *testing.T) job {
	made := make(job, len(j))
	j.run(t, func(c *Comm) (err error) {
		made[c.Rank], err = c.Dup(0)
		return err
	})
	return made
}

func TestRevocationPassesMembersThatAreDeadOrHaveFreedTheCommunicator(t *testing.T) {
	const ranks, waiter = 24, 11 // which is no neighbour of rank 0's
	world := openFaultTolerant(t, ranks)
	j := world.dup(t)
	q := started(t, j[waiter], Receive, nil, 0, 0)
	world = world.without(t, 1, 23, 10)
	for rank, c := range j {
		if rank != 0 && rank != waiter {
			c.Release()
		}
	}
	must(t, j[0].Revoke())
	j[0].Release()
	world.progress(t)
	_, _, err := j[waiter].p.Test(q, false)
	wantClass(t, "the receive", err, fault.Revoked)
}

func TestRevokeAgreeAndShrinkNeedNoFaultTolerance(t *testing.T) {
	openDefault(t, 5).dup(t).run(t, func(c *Comm) error {
		long, err := c.Start(transfer(Standard, noise(1<<20, 1), (c.Rank+1)%5, 1))
		if c.Rank == 3 {
			err = errors.Join(err, c.Revoke())
		}
		_, received := do(c, transfer(Receive, nil, AnySource, 0))
		for _, err := range []error{received, waitFor(c, &long), c.Barrier(0), c.Do(transfer(Standard, nil, 0, 0), nil)} {
			wantClass(t, "a call", err, fault.Revoked)
		}
		if flag, err := c.Agree(^uint32(1<<c.Rank), 0); err != nil || flag != ^uint32(31) {
			t.Errorf("the ranks agreed on %#x, with %v", flag, err)
		}
		made, shrinkErr := c.Shrink(0)
		if err := errors.Join(err, shrinkErr); err != nil {
			return err
		}
		c.Release()
		return sumRanks(made, 4)
	})
}

func TestRankThatOnlySendsHearsOfARevocation(t *testing.T) {
	values := settings.Defaults()
	values.UnexpectedLimit = 64 << 10
	j := openJob(t, 2, values, time.Minute).dup(t)
	must(t, j[0].Revoke())
	var err error
	for sends := 0; err == nil && sends < 10_000; sends++ {
		var q Request
		q, err = j[1].Start(transfer(Standard, nil, 0, 0))
		must(t, err)
		for done := false; !done; {
			_, done, err = j[1].p.Test(&q, false)
			j[:1].progress(t)
		}
	}
	wantClass(t, "the last send", err, fault.Revoked)
}

func TestRankWhoseCallsAllFailHearsOfARevocation(t *testing.T) {
	for name, call := range map[string]func(c *Comm) error{
		"collective": func(c *Comm) error { return c.Collective(&Arguments{Kind: plan.Barrier}) },
		"send":       func(c *Comm) error { return c.Do(transfer(Standard, nil, 2, 0), nil) },
		"buffered":   func(c *Comm) error { return c.Do(transfer(Buffered, nil, 2, 0), nil) },
		"wait":       func(c *Comm) error { return waitFor(c, started(t, c, Receive, nil, 2, 0)) },
	} {
		j := openFaultTolerant(t, 3).without(t, 2)
		must(t, j[0].Revoke())
		for range 1000 {
			_ = call(j[1])
		}
		wantClass(t, name, call(j[1]), fault.Revoked)
	}
}

func TestAgreementFailsUntilAllHaveAcknowledged(t *testing.T) {
	openFaultTolerant(t, 5).without(t, 0).run(t, func(c *Comm) error {
		for round, class := range []fault.Class{fault.ProcFailed, fault.ProcFailed, fault.Success} {
			if round == 2 || round == 1 && c.Rank != 4 {
				_, _ = c.AckFailed(1)
			}
			flag, err := c.Agree(^uint32(1<<c.Rank), 0)
			wantClass(t, "the agreement", err, class)
			if flag != ^uint32(30) {
				t.Errorf("the ranks agreed on %#x", flag)
			}
		}
		return nil
	})
}

func TestIntercommunicatorAgreesAndShrinks(t *testing.T) {
	world := openFaultTolerant(t, 6)
	j := make(job, len(world))
	world.run(t, func(c *Comm) error {
		half, err := c.Split(c.Rank%2, 0, 0)
		if err == nil {
			j[c.Rank], err = half.Join(0, Bridge{Comm: c, Leader: 1 - c.Rank%2}, 0)
		}
		return err
	})
	j.without(t, 1).run(t, func(c *Comm) error {
		side := c.p.rank % 2
		if flag, _ := c.Agree(^uint32(1<<c.p.rank), 0); flag != ^[]uint32{0b101000, 0b010101}[side] {
			t.Errorf("rank %d got %#x", c.p.rank, flag)
		}
		made, err := c.Shrink(0)
		if err != nil {
			return err
		}
		if made.Size() != 3-side || len(made.Peers) != 2+side {
			t.Errorf("rank %d is in a group of %d, with %d in the other", c.p.rank, made.Size(), len(made.Peers))
		}
		return made.Barrier(0)
	})
}

func TestFreedCommunicatorsLeaveNoMembershipBehind(t *testing.T) {
	j := openFaultTolerant(t, 4)
	before := j[0].p.Engine.Memberships()
	j.run(t, func(world *Comm) error {
		for i := range 20 {
			c, q, err := world.StartDup(0)
			if err := errors.Join(err, waitFor(world, &q)); err != nil {
				return err
			}
			if i%8 == c.Rank { // the others may hear of it before they have it, or after they have freed it
				if err := c.Revoke(); err != nil {
					return err
				}
			}
			first, err := c.StartAgree(1, func(uint32) {}, 0)
			second, again := c.StartAgree(1, func(uint32) {}, 0)
			c.Release()
			if err := errors.Join(err, again, waitFor(c, &second), waitFor(c, &first)); err != nil {
				return err
			}
		}
		return nil
	})
	j.progress(t)
	for _, c := range j {
		if n := c.p.Engine.Memberships(); n != before {
			t.Errorf("rank %d has %d memberships, and began with %d", c.Rank, n, before)
		}
	}
}

var errWrongData = errors.New("a call has succeeded with the wrong data")

// sumRanks runs an allreduce of n words, whose result depends on the communicator.
func sumRanks(c *Comm, n int) error {
	words := heap[int64](n)
	for i := range words {
		words[i] = int64(c.Context) + int64(c.Rank+i)
	}
	err := c.Collective(&Arguments{Kind: plan.Allreduce, Op: Op{Predefined: reduce.Sum}, Send: Region{Addr: InPlace, Type: datatype.Int64}, Recv: regionOf(words, datatype.Int64)})
	for i, size := 0, int64(c.Size()); i < n && err == nil; i++ {
		if words[i] != size*(int64(c.Context)+int64(i))+size*(size-1)/2 {
			err = errWrongData
		}
	}
	return err
}

// mixedStep is some of a program's work, with a size that depends on the step.
func mixedStep(c *Comm, step int) error {
	size, root := []int{8, 4000, 300_000}[step/7%3], step%c.Size()
	in, left := heap[byte](size), (c.Rank+c.Size()-1)%c.Size()
	err := c.Exchange(transfer(Standard, noise(size, uint64(c.Rank+step)), (c.Rank+1)%c.Size(), 0), transfer(Receive, in, left, 0), false, new(Status))
	if err != nil {
		return err
	} else if !bytes.Equal(in, noise(size, uint64(left+step))) {
		return errWrongData
	}
	want := noise(size, c.Context+uint64(step))
	if c.Rank == root {
		copy(in, want)
	}
	q, err := c.StartCollective(&Arguments{Kind: plan.Bcast, Recv: regionOf(in, datatype.Byte), Root: root}, Nonblocking, Kept{in})
	if err != nil {
		return err
	}
	summed := sumRanks(c, size/8)
	if summed != nil {
		_ = c.Revoke()
	}
	if err = waitFor(c, &q); err == nil && !bytes.Equal(in, want) {
		err = errWrongData
	}
	return errors.Join(err, summed)
}

// recoverUntil works, revokes and shrinks until the communicator has so many ranks, and then finalizes.
func recoverUntil(c *Comm, ranks int, steps *atomic.Int64) error {
	for c.Size() > ranks {
		var err error
		for step := 0; err == nil; step++ {
			err = mixedStep(c, step)
			steps.Add(1)
		}
		if errors.Is(err, errWrongData) || !errors.Is(err, fault.ProcFailed) && !errors.Is(err, fault.Revoked) {
			return err
		}
		_ = c.Revoke()
		smaller, err := c.Shrink(0)
		if err != nil {
			return err
		}
		c.Release()
		c = smaller
	}
	for step := range 8 {
		if err := mixedStep(c, step); err != nil {
			return err
		}
	}
	return nil
}

func TestRanksRecoverFromDeathsAtRandomMoments(t *testing.T) {
	seeds := 12
	if testing.Short() {
		seeds = 2
	}
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			j := openFaultTolerant(t, 3+random.IntN(6))
			victims := random.Perm(len(j))[:1+random.IntN(len(j)-1)]
			var steps atomic.Int64
			var ranks sync.WaitGroup
			for _, c := range j {
				ranks.Go(func() {
					if err := recoverUntil(c, len(j)-len(victims), &steps); err != nil && !errors.Is(err, errKilled) {
						t.Errorf("rank %d: %v", c.Rank, err)
						j.halt(err)
					}
				})
			}
			for _, victim := range victims {
				// Some die at once, or while the others recover from the last.
				for due := steps.Load() + int64(len(j)*max(random.IntN(70)-20, 0)); steps.Load() < due && !t.Failed(); {
					time.Sleep(100 * time.Microsecond)
				}
				time.Sleep(time.Duration(random.IntN(300)) * time.Microsecond)
				j[victim].p.Kill(errKilled)
			}
			ranks.Wait()
		})
	}
}
