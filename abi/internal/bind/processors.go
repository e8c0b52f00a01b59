package bind

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// A thread that waits in Go holds one of Go's processors while it spins and
// yields. So there is always one for each thread inside, and one to spare: the
// kernel then decides who runs, and no thread waits for another's processor.
var processors struct {
	inside, count atomic.Int32
	growing       sync.Mutex
}

func countIn() {
	p := &processors
	if n := p.inside.Add(1); n >= p.count.Load() {
		p.growing.Lock()
		defer p.growing.Unlock()
		if n >= p.count.Load() {
			runtime.GOMAXPROCS(2 * int(n))
			p.count.Store(2 * n)
		}
	}
}

func countOut() { processors.inside.Add(-1) }
