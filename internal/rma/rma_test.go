package rma

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
	"github.com/tutti-mpi/tutti/internal/rt/waitstate"
	"github.com/tutti-mpi/tutti/internal/rt/window"
	"github.com/tutti-mpi/tutti/internal/settings"
)

const partSize = 1 << 20

var noCall waitstate.Call

// openPair returns rank 0's window, in which it has locked all, and rank 1's part. polls says whether rank 1 makes calls meanwhile.
func openPair(t *testing.T, flavor window.Flavor, singleCopy, polls bool) (*Window, uintptr) {
	values := settings.Defaults()
	values.SingleCopy = singleCopy
	job, err := core.OpenLocal(2, values)
	if err != nil {
		t.Fatal(err)
	}
	deadline := time.AfterFunc(time.Minute, func() { panic("stuck at the deadline") })
	memory, base := buffer.Scratch(partSize)
	windows, errs := make([]*Window, 2), make([]error, 2)
	both := func(do func(rank int) error) {
		var ranks sync.WaitGroup
		for rank := range job {
			ranks.Go(func() { errs[rank] = do(rank) })
		}
		ranks.Wait()
		if errors.Join(errs...) != nil {
			t.Fatal(errs)
		}
	}
	both(func(rank int) (err error) {
		config := Config{Flavor: flavor, Base: base, Size: rank * partSize, Unit: 1, KeepAlive: memory}
		if flavor != window.Created {
			config.Base = 0
		}
		if flavor == window.Dynamic {
			config.Size = 0
		}
		windows[rank], err = New(job[rank].NewWorld().World, config)
		if err == nil && flavor == window.Dynamic {
			err = windows[rank].Attach(base, rank*partSize)
		}
		return errors.Join(err, windows[rank].LockAll(0, noCall))
	})
	t.Cleanup(func() {
		both(func(rank int) error { return errors.Join(windows[rank].UnlockAll(noCall), windows[rank].Free(0)) })
		deadline.Stop()
		job[0].Close()
		job[1].Close()
	})
	var target sync.WaitGroup
	var over atomic.Bool
	target.Go(func() {
		for polls && !over.Load() && windows[1].Sync() == nil {
			runtime.Gosched()
		}
	})
	t.Cleanup(func() {
		over.Store(true)
		target.Wait()
	})
	if flavor == window.Allocated {
		base, _, _ = windows[1].LocalPart()
	}
	return windows[0], base
}

func issueAndFlush(w *Window, a *window.Access) error {
	_, err := w.Issue(a)
	return errors.Join(err, w.Flush(a.Rank, true, noCall))
}

// Whoever applies them, and however often the queue fills, operations are applied once each, and in order.
func TestQueuedOperationsKeepTheirOrder(t *testing.T) {
	const count, length = 3000, 40
	for _, singleCopy := range []bool{true, false} {
		for _, polls := range []bool{true, false} {
			w, part := openPair(t, window.Created, singleCopy, polls)
			memory, ones := buffer.Scratch(8 * length * (count + 1))
			results := ones + 8*length
			for i := range length {
				*raw.Index[int64](ones, i) = 1
			}
			for i := range count {
				n := 1 + i%length // each element is added to by some of the operations
				a := window.Access{Kind: window.GetAccumulate, Op: reduce.Sum, Rank: 1, Count: n, Type: datatype.Int64}
				a.Origin = core.Region{Addr: ones, Count: n, Type: a.Type}
				a.Result = core.Region{Addr: results + uintptr(8*length*i), Count: n, Type: a.Type}
				a.Blocking = i%500 < 6
				if _, err := w.Issue(&a); err != nil {
					t.Fatal(err)
				}
			}
			if err := w.Flush(1, true, noCall); err != nil {
				t.Fatal(err)
			}
			var want [length]int64
			for i := range count {
				for k := range 1 + i%length {
					if got := *raw.Index[int64](results, length*i+k); got != want[k] {
						t.Fatalf("operation %d found %d in element %d, want %d", i, got, k, want[k])
					}
					want[k]++
				}
			}
			if got := *raw.At[[length]int64](part); got != want {
				t.Errorf("the part ends as %v, want %v", got, want)
			}
			runtime.KeepAlive(memory)
		}
	}
}

// A poll holds the engine's lock, which another thread may need in order to end a fence that the target is waiting for.
func TestAPollDoesNotWaitForTheTargetsFence(t *testing.T) {
	w, part := openPair(t, window.Created, true, false)
	cell, addr := buffer.Scratch(8)
	defer runtime.KeepAlive(cell)
	a := window.Access{Kind: window.Get, Result: core.Region{Addr: addr, Count: 1, Type: datatype.Int64}, Rank: 1, Count: 1, Type: datatype.Int64}
	if err := issueAndFlush(w, &a); err != nil {
		t.Fatal(err)
	}
	target, p := &w.Targets[1], w.Comm.Process()
	target.Fences++ // the origin has ended a fence, and the target has not
	a.WantRequest = true
	q, err := w.Access(&a)
	for i := 0; i < 1000 && err == nil; i++ {
		var done bool
		if _, done, err = p.Test(&q, false); done {
			t.Fatal("the get was applied before the target's fence had ended")
		}
	}
	*raw.At[int64](part) = 7
	target.Control.Ptr().Fences.Add(1)
	if _, waitErr := p.Wait(t.Context(), &q); err != nil || waitErr != nil || *raw.At[int64](addr) != 7 {
		t.Errorf("got %d, and the errors %v and %v", *raw.At[int64](addr), err, waitErr)
	}
}

// As on the other routes, a swap that fails writes nothing.
func TestFailedSwapUndoesNoStore(t *testing.T) {
	w, part := openPair(t, window.Created, true, false)
	cells, addr := buffer.Scratch(24)
	defer runtime.KeepAlive(cells)
	*raw.At[int64](addr + 16) = -1
	var owner sync.WaitGroup
	var over atomic.Bool
	defer owner.Wait()
	defer over.Store(true)
	word := raw.At[atomic.Int64](part)
	owner.Go(func() {
		for stores := int64(0); !over.Load(); stores++ {
			if found := word.Swap(stores + 1); found != stores {
				t.Errorf("the word went back from %d to %d", stores, found)
				return
			}
		}
	})
	one := func(addr uintptr) core.Region { return core.Region{Addr: addr, Count: 1, Type: datatype.Int64} }
	for range 20000 {
		a := window.Access{Kind: window.CompareAndSwap, Origin: one(addr), Result: one(addr + 8), Compare: addr + 16, Rank: 1, Count: 1, Type: datatype.Int64}
		if err := issueAndFlush(w, &a); err != nil {
			t.Fatal(err)
		}
	}
}

// drawType returns a type of n elements, in blocks that lie in any order.
func drawType(t *rapid.T, random *rand.Rand, basic *datatype.Type, n int) *datatype.Type {
	longest := rapid.SampledFrom([]int{1, 7, 3000, n}).Draw(t, "longest")
	var lengths, displs []int
	for at := 0; n > 0; {
		length := longest
		if longest < n {
			length = 1 + random.IntN(longest)
		}
		length = min(length, n)
		lengths, displs = append(lengths, length), append(displs, at)
		at, n = at+length+random.IntN(2), n-length
	}
	if rapid.Bool().Draw(t, "backwards") {
		slices.Reverse(lengths)
		slices.Reverse(displs)
	}
	made, err := datatype.Indexed(lengths, displs, basic)
	if err != nil {
		t.Fatal(err)
	}
	return made
}

// Every route gives what unpacking, reducing and packing whole arrays does.
func TestAccessesMatchTheModel(t *testing.T) {
	const maxCount = 9000
	var arrays [6][]byte
	var addrs [len(arrays)]uintptr
	for i := range arrays {
		arrays[i], addrs[i] = buffer.Scratch(partSize)
	}
	origin, result, wantPart, wantResult, left, right := addrs[0], addrs[1], addrs[2], addrs[3], addrs[4], addrs[5]
	packed, stream := buffer.Scratch(partSize)
	convert := func(dst uintptr, to *datatype.Type, src uintptr, from *datatype.Type, n int) {
		from.Pack(stream, src, 0, n)
		to.Unpack(dst, stream, 0, n)
	}
	for name, way := range map[string]struct {
		flavor            window.Flavor
		singleCopy, polls bool
	}{
		"mapped": {window.Allocated, true, false}, "CMA": {window.Created, true, false}, "progress thread": {window.Created, false, false},
		"dynamic": {window.Dynamic, true, false}, "target or CMA": {window.Created, true, true}, "target or thread": {window.Dynamic, false, true},
	} {
		t.Run(name, func(t *testing.T) {
			w, part := openPair(t, way.flavor, way.singleCopy, way.polls)
			rapid.Check(t, func(t *rapid.T) {
				seed := rapid.Uint64().Draw(t, "seed")
				random := rand.New(rand.NewPCG(seed, 1))
				basic := []*datatype.Type{datatype.Int8, datatype.Int64, datatype.ShortInt, datatype.LongInt}[rapid.IntRange(0, 3).Draw(t, "type")]
				n := 1 + random.IntN(rapid.SampledFrom([]int{3, 200, maxCount}).Draw(t, "maxCount"))
				a := window.Access{Kind: window.Kind(rapid.IntRange(0, 3).Draw(t, "kind")), Rank: 1, Count: 1, Type: drawType(t, random, basic, n)}
				given := n - random.IntN(n)*rapid.IntRange(0, 1).Draw(t, "short")
				a.Origin = core.Region{Addr: origin, Count: 1, Type: drawType(t, random, basic, given)}
				a.Result = core.Region{Addr: result, Count: 1, Type: drawType(t, random, basic, n)}
				a.Op = reduce.Sum
				if basic.Class() == datatype.ClassPair {
					a.Op = reduce.Maxloc
				}
				if a.Kind == window.Put || rapid.Bool().Draw(t, "replace") {
					a.Op = reduce.Replace
				}
				if way.flavor == window.Dynamic {
					a.Disp = int(part)
				}
				span := 2*n*basic.Extent() + 64
				noise := rand.NewChaCha8([32]byte{byte(seed)})
				for _, addr := range []uintptr{origin, result, part} {
					_, _ = noise.Read(raw.Bytes(addr, span))
				}
				raw.Copy(wantPart, part, span)
				raw.Copy(wantResult, result, span)

				if a.Kind == window.Get || a.Kind == window.GetAccumulate {
					convert(wantResult, a.Result.Type, wantPart, a.Type, n*basic.Size())
				}
				if size := given * basic.Size(); a.Kind != window.Get {
					convert(right, basic, origin, a.Origin.Type, size)
					if a.Op != reduce.Replace {
						convert(left, basic, wantPart, a.Type, size)
						reduce.For(a.Op, basic).Apply(right, left, right, given)
					}
					convert(wantPart, a.Type, right, basic, size)
				}
				if err := issueAndFlush(w, &a); err != nil {
					t.Fatal(err)
				}
				if !bytes.Equal(raw.Bytes(part, span), raw.Bytes(wantPart, span)) || !bytes.Equal(raw.Bytes(result, span), raw.Bytes(wantResult, span)) {
					t.Fatal("the part or the result differs")
				}
			})
		})
	}
	runtime.KeepAlive([]any{arrays, packed})
}
