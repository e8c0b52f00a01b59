package measure

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/settings"
)

const plenty = 1 << 30

func shortConfig(ops ...string) Config {
	c := Defaults()
	c.Max, c.Step, c.Repeats, c.Batch = 20_000, 12, 2, 20*time.Microsecond
	if ops != nil {
		c.Ops = ops
	}
	return c
}

// onRanks runs a job of goroutines, and returns rank 0's report.
func onRanks(t *testing.T, ranks int, body func(world *core.Comm, emit func(Event)) error) *Report {
	t.Helper()
	processes, err := core.OpenLocal(ranks, settings.Defaults())
	if err != nil {
		t.Fatal(err)
	}
	halt := func(cause error) {
		for _, p := range processes {
			p.Halt(cause)
		}
	}
	deadline := time.AfterFunc(2*time.Minute, func() { halt(errors.New("stuck at the deadline")) })
	reports, errs := make([]Report, ranks), make([]error, ranks)
	var running sync.WaitGroup
	for rank, p := range processes {
		running.Go(func() {
			errs[rank] = body(p.NewWorld().World, reports[rank].Add)
			if errs[rank] != nil {
				halt(errs[rank])
			}
		})
	}
	running.Wait()
	deadline.Stop()
	for _, p := range processes {
		p.Close()
	}
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(reports[0], reports[ranks-1]); diff != "" {
		t.Errorf("the ranks disagree: %s", diff)
	}
	return &reports[0]
}

func TestEveryOperationAndAlgorithm(t *testing.T) {
	for _, ranks := range []int{2, 5} {
		r := onRanks(t, ranks, func(world *core.Comm, emit func(Event)) error { return Run(world, shortConfig(), plenty, emit) })
		// Two of point to point and nine collectives at five sizes, and the barrier.
		if !r.Complete || len(r.Rows) != 11*5+1 || len(r.Wrong)+len(r.Omitted) > 0 || r.Hosts[0].Ranks != ranks {
			t.Fatalf("%d ranks: %+v", ranks, r)
		}
		for _, row := range r.Rows {
			among := slices.ContainsFunc(row.Forced, func(f Figure) bool { return f.Name == row.Chosen })
			if len(row.Samples) != 2 || row.Micros <= 0 || among != (row.Peer == 0) || len(row.ByHand) != map[string]int{"bcast": 2, "allreduce": 1}[row.Op] {
				t.Errorf("%d ranks: %+v", ranks, row)
			}
		}
	}
}

func TestSizesStopWhereMemoryDoes(t *testing.T) {
	c := shortConfig("bcast", "alltoall")
	r := onRanks(t, 3, func(world *core.Comm, emit func(Event)) error {
		if world.Rank == 1 { // enough for a buffer of 2000 bytes on each rank
			return Run(world, c, 3*memoryDivisor*2000, emit)
		}
		return Run(world, c, plenty, emit)
	})
	want := []Case{{Op: "alltoall", Bytes: 1728}, {Op: "bcast", Bytes: 20_000}, {Op: "alltoall", Bytes: 20_000}}
	if diff := cmp.Diff(want, r.Omitted); diff != "" || len(r.Rows) != 7 {
		t.Errorf("%d rows; omitted: %s", len(r.Rows), diff)
	}
}

// measureCorrupted measures an operation on three ranks, and lets corrupt wrap one trial's step on rank 1.
func measureCorrupted(t *testing.T, op string, bytes, target int, corrupt func(*trial, step) step) (r *Report, name Case) {
	return onRanks(t, 3, func(world *core.Comm, emit func(Event)) error {
		j, err := newJob(world, shortConfig(), plenty, emit)
		if err != nil {
			return err
		}
		w := j.newWorkload(operations[slices.IndexFunc(operations, func(o *operation) bool { return o.name == op })], bytes)
		trials := w.newTrials()
		if v := trials[target]; j.rank == 1 {
			v.step, name = corrupt(v, v.step), v.Case
		}
		row, err := w.measure(trials)
		emit(Event{Row: row})
		return err
	}), name
}

func TestWrongDataIsNamed(t *testing.T) {
	flip := func(offset int) func(*trial, step) step {
		return func(v *trial, call step) step {
			return func() error {
				err := call()
				v.receive[v.inBytes+offset] ^= 0x40
				return err
			}
		}
	}
	stale := func(v *trial, call step) step { // only in the timed loops
		return func() error {
			err := call()
			if v.calls > 0 {
				v.round++
				v.checkStamp()
				v.round--
			}
			return err
		}
	}
	for _, op := range []string{"alltoall", "scan"} {
		for _, bytes := range []int{203, 256} {
			for kind, corrupt := range map[string]func(*trial, step) step{"last byte": flip(-1), "overrun": flip(0), "stale": stale} {
				t.Run(fmt.Sprint(op, " ", bytes, " ", kind), func(t *testing.T) {
					r, name := measureCorrupted(t, op, bytes, 1, corrupt)
					if diff := cmp.Diff([]Wrong{{Case: name, Rank: 1}}, r.Wrong); diff != "" || name.Forced == "" {
						t.Error(diff)
					}
					if slices.ContainsFunc(r.Rows[0].Forced, func(f Figure) bool { return f.Name == name.Forced }) {
						t.Errorf("%s still has a figure", name.Forced)
					}
				})
			}
		}
	}
	if r, _ := measureCorrupted(t, "allreduce", 256, 0, flip(-1)); len(r.Rows) != 0 || len(r.Wrong) != 1 || r.Wrong[0].Chosen == "" {
		t.Errorf("with the tuner's choice corrupted: %+v", r)
	}
}

func TestAFailedCallEndsTheMeasurement(t *testing.T) {
	broken := errors.New("broken")
	onRanks(t, 2, func(world *core.Comm, emit func(Event)) error {
		j, err := newJob(world, shortConfig(), plenty, emit)
		if err != nil {
			return err
		}
		w, calls := j.newWorkload(operations[0], 8), 0
		trials := w.newTrials()
		trials[0].step = func() error {
			calls++
			return broken
		}
		if row, err := w.measure(trials); row != nil || !errors.Is(err, broken) || calls != 1 {
			t.Errorf("got %v and %v after %d calls", row, err, calls)
		}
		return nil
	})
}

func TestItemsInTheWrongPlaceAreSeen(t *testing.T) {
	memory := make([]byte, 256)
	a, b := sent(0, 1), sent(1, 0)
	written := newItems[int64](memory, []pattern{a, b}, 128, 1)
	written.fill()
	written.stamp(7)
	if swapped := newItems[int64](memory, []pattern{b, a}, 128, 1); !written.checkStamp(7) || !written.checkFill() || swapped.checkStamp(7) || swapped.checkFill() {
		t.Error("the order of two items makes no difference")
	}
	copy(memory[64:128], memory[:64])
	if written.checkFill() {
		t.Error("a cache line that was delivered twice passes")
	}
}
