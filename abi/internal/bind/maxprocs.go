package bind

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// processors keeps GOMAXPROCS above the number of threads that are inside a call. A thread that waits in Go holds one
// of Go's processors while it spins and yields. With one for each and one to spare, the kernel decides who runs.
var processors struct {
	inside, count atomic.Int32
	growing       sync.Mutex
}

func threadEnters() {
	p := &processors
	n := p.inside.Add(1)
	if n >= p.count.Load() {
		p.growing.Lock()
		defer p.growing.Unlock()
		if n >= p.count.Load() {
			runtime.GOMAXPROCS(2 * int(n))
			p.count.Store(2 * n)
		}
	}
}

func threadLeaves() { processors.inside.Add(-1) }
