package mailbox

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/layout"
	"github.com/tutti-mpi/tutti/internal/rt/node"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
)

// openNode returns a node of one rank, which has a CPU to spare.
func openNode(t *testing.T) *node.Node {
	fd, err := unix.MemfdCreate("node", unix.MFD_CLOEXEC)
	if err == nil {
		err = unix.Ftruncate(fd, int64(layout.SharedSize(1)))
	}
	if err != nil {
		t.Fatal(err)
	}
	n := new(node.Node)
	n.Open(node.Config{FD: fd, Members: []int32{0}, CPUs: 2})
	t.Cleanup(func() {
		n.Close()
		unix.Close(fd)
	})
	return n
}

// serve plays the target until the test ends. Now and then it gives up its CPU, so that origins time out.
func serve(t *testing.T, n *node.Node) {
	if runtime.GOMAXPROCS(0) < 2 {
		t.Skip("the target needs a CPU of its own")
	}
	var target sync.WaitGroup
	var over atomic.Bool
	target.Go(func() {
		for polls := 0; !over.Load(); polls++ {
			Of(n.Own.Ptr()).Serve()
			if polls%97 == 0 {
				runtime.Gosched()
			}
		}
	})
	t.Cleanup(func() {
		over.Store(true)
		target.Wait()
	})
}

// words returns zeroed memory that does not move, and its address.
func words(t *testing.T) (*[4]uint64, uintptr) {
	memory, err := unix.Mmap(-1, 0, 32, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(memory) })
	addr := raw.Addr(&memory[0])
	return raw.At[[4]uint64](addr), addr
}

func TestOperationIsAppliedOnceOrNever(t *testing.T) {
	n := openNode(t)
	total, target := words(t)
	serve(t, n)
	var applied, refused atomic.Uint64
	var origins sync.WaitGroup
	for range 2 {
		operands, addr := words(t)
		operands[0] = 1
		origins.Go(func() {
			o := To(n, 0)
			for end := time.Now().Add(3 * time.Second); applied.Load() < 1e5 && time.Now().Before(end); {
				if o.Try(&rmaop.Update{Code: rmaop.AddInteger, Size: 8, Data: addr, Result: addr + 8}, target) {
					applied.Add(1)
				} else {
					refused.Add(1)
				}
			}
		})
	}
	origins.Wait()
	if total[0] != applied.Load() || total[0] == 0 {
		t.Errorf("%d operations were applied, but the origins heard of %d, and of %d refusals", total[0], applied.Load(), refused.Load())
	}
}

func TestEachCode(t *testing.T) {
	n := openNode(t)
	memory, target := words(t)
	data, compare, result := target+8, target+16, target+24
	serve(t, n)
	o, end := To(n, 0), time.Now().Add(time.Minute)
	for _, c := range []struct {
		code                rmaop.Code
		compare, wantTarget uint64 // the target starts as 5, and the data is 7
	}{
		{rmaop.NoOp, 0, 5}, {rmaop.Replace, 0, 7}, {rmaop.AddInteger, 0, 12},
		{rmaop.CompareAndSwap, 5, 7}, {rmaop.CompareAndSwap, 6, 5},
	} {
		*memory = [4]uint64{5, 7, c.compare, 0}
		for !o.Try(&rmaop.Update{Code: c.code, Size: 8, Data: data, Compare: compare, Result: result}, target) {
			if time.Now().After(end) {
				t.Fatalf("code %d was never applied", c.code)
			}
		}
		if want := [4]uint64{c.wantTarget, 7, c.compare, 5}; *memory != want {
			t.Errorf("code %d: got %v, want %v", c.code, *memory, want)
		}
	}
}

func TestOccasionalOperationsWakeNobody(t *testing.T) {
	n := openNode(t)
	n.MarkAsleep(node.Program)
	o := To(n, 0)
	for range 2 * denseCount {
		time.Sleep(time.Millisecond)
		if o.targetMaySpin() || n.Own.Ptr().Sleeper() != node.Program {
			t.Fatal("the sleeping target was disturbed")
		}
	}
}
