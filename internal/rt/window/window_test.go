package window

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/arena"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
)

// newState returns a window of two ranks in one process. Rank 1's part is four int64s, and the other eight at the address are for the origin.
func newState(t *testing.T) (*State, uintptr) {
	w := &State{Engine: new(engine.Engine), Targets: make([]Target, 2)}
	memory := new(arena.Arena)
	t.Cleanup(memory.Release)
	w.Local.Comm.Peers = []int32{7, 3}
	for rank := range w.Targets {
		part := rmaop.Part{Control: raw.Ref[rmaop.Control](memory.Permanent(rmaop.ControlSize(2))), Base: memory.Permanent(32), Size: 32}
		w.Targets[rank] = Target{View: rmaop.View{Part: part}, Rank: rank, DispUnit: 8, Route: Mapped}
	}
	w.Open()
	onHeap = memory
	return w, memory.Permanent(64)
}

var onHeap *arena.Arena

func TestOperationsNeedAnEpochAndStayInside(t *testing.T) {
	w, addr := newState(t)
	for _, c := range []struct {
		epoch         epoch
		rank, disp, n int
		want          error
	}{
		{fenceEpoch, 1, 0, 32, nil},
		{lockAllEpoch, 1, 3, 8, nil},
		{noEpoch, 1, 0, 8, fault.RMASync},
		{lockEpoch, 1, 0, 8, fault.RMASync},
		{fenceEpoch, 2, 0, 8, fault.Rank},
		{fenceEpoch, -2, 0, 8, fault.Rank},
		{fenceEpoch, 1, 3, 9, fault.RMARange},
		{fenceEpoch, 1, 4, 1, fault.RMARange},
		{fenceEpoch, 1, 4, 8, fault.RMARange},
		{fenceEpoch, 1, -1, 8, fault.Disp},
		{fenceEpoch, 1, math.MaxInt/4 + 1, 8, fault.RMARange}, // the offset wraps round to 0
	} {
		w.epoch, w.issued = c.epoch, false
		for kind := Put; kind <= GetAccumulate; kind++ {
			a := Access{Kind: kind, Op: reduce.Replace, Rank: c.rank, Disp: c.disp, Count: c.n, Type: datatype.Byte}
			a.Origin, a.Result = buffer.Region{Addr: addr, Count: c.n, Type: a.Type}, buffer.Region{Addr: addr + 32, Count: c.n, Type: a.Type}
			if _, err := w.Issue(&a); !errors.Is(err, c.want) || w.issued != (c.want == nil) {
				t.Errorf("%+v, kind %d: got %v", c, kind, err)
			}
		}
		got := []bool{w.TryCopy(true, c.rank, c.disp, addr, c.n), w.TryUpdate(c.rank, c.disp, &rmaop.Update{Code: rmaop.Replace, Size: c.n, Data: addr})}
		if c.n == 8 {
			got = append(got, w.TryFetchAndAddWord(c.rank, c.disp, addr, addr+8))
		}
		if slices.Contains(got, c.want != nil) {
			t.Errorf("%+v: a shortcut disagrees", c)
		}
	}
}

func TestShortcutsMoveData(t *testing.T) {
	w, addr := newState(t)
	w.epoch = lockAllEpoch
	values := raw.At[[2]int64](addr)
	values[0] = 5
	if !w.TryCopy(true, 1, 2, addr, 8) || !w.TryFetchAndAddWord(1, 2, addr, addr+8) || !w.TryFlush(1) {
		t.Fatal("a shortcut failed")
	}
	w.Targets[1].Mutex().Lock()
	if w.TryFetchAndAddWord(1, 2, addr, addr+8) {
		t.Error("an atomic operation ignored the part's mutex")
	}
	if part := *raw.At[[4]int64](w.Targets[1].Base); part != [4]int64{0, 0, 10, 0} || *values != [2]int64{5, 5} {
		t.Errorf("the part is %v, and the origin has %v", part, *values)
	}
}

func TestPeersTranslateToRanks(t *testing.T) {
	w, _ := newState(t)
	for peer, want := range []*Target{3: &w.Targets[1], 7: &w.Targets[0], 8: nil} {
		if got := w.find(int32(peer)); got != want {
			t.Errorf("peer %d is %+v", peer, got)
		}
	}
}
