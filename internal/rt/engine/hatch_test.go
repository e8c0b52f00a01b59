package engine

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

func askerIn(t *testing.T, cpus int32) *Asker {
	n := mapped[node](t)
	n.lobby, n.cpus = raw.RefTo(mapped[lobby](t)), cpus
	return &Asker{node: raw.RefTo(n), station: raw.RefTo(mapped[station](t))}
}

func TestErrandIsRunOnceOrNever(t *testing.T) {
	shared, total := askerIn(t, 2), mapped[uint64](t)
	var run, refused atomic.Uint64
	var askers sync.WaitGroup
	for range 2 {
		a, words := *shared, mapped[[2]uint64](t)
		askers.Go(func() {
			words[0] = 1
			for end := time.Now().Add(3 * time.Second); run.Load() < 1e5 && time.Now().Before(end); {
				if a.Ask(FetchAndAdd, raw.Addr(total), raw.Addr(&words[0]), raw.Addr(&words[1]), 8) {
					run.Add(1)
				} else {
					refused.Add(1)
				}
			}
		})
	}
	var over atomic.Bool
	go func() { askers.Wait(); over.Store(true) }()
	var e Engine
	for polls := 0; !over.Load(); polls++ {
		e.runErrand(&shared.station.Ptr().hatch)
		if polls%97 == 0 {
			runtime.Gosched()
		}
	}
	if *total != run.Load() || *total == 0 {
		t.Errorf("%d errands were run, but the askers heard of %d, and %d refusals", *total, run.Load(), refused.Load())
	}
}

func TestOccasionalErrandsWakeNobody(t *testing.T) {
	a := askerIn(t, 2)
	a.station.Ptr().asleep.Store(resting)
	for range 2 * denseErrands {
		time.Sleep(time.Millisecond)
		if a.promising() || a.station.Ptr().asleep.Load() != resting {
			t.Fatal("the sleeper was disturbed")
		}
	}
}
