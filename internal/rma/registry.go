package rma

import (
	"sync"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
)

// registry holds a rank's windows, which keeps them from the collector, and runs a progress thread while any of them needs one.
type registry struct {
	file    int      // the node's shared file
	windows sync.Map // by context

	mu          sync.Mutex
	thread      *progressThread
	threadUsers int
}

func registryOf(p *core.Process) *registry {
	return p.Windows(func() core.Windows { return &registry{file: p.Engine.Node.FD} }).(*registry)
}

// lookup returns the window with a context, or nil.
func (r *registry) lookup(context uint64) *Window {
	found, _ := r.windows.Load(context)
	w, _ := found.(*Window)
	return w
}

// add registers a window. If that needs a progress thread, add returns the offset of the thread's queue in the shared file.
func (r *registry) add(w *Window) (queueOffset int, err error) {
	r.windows.Store(w.Local.Comm.Context, w)
	if !w.usesCMA {
		return 0, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.threadUsers++
	if r.thread == nil {
		r.thread, err = startProgressThread(r)
		if err != nil {
			return 0, fault.New(fault.NoMem, "cannot share memory with the ranks of this node: %v", err)
		}
	}
	return r.thread.block.Offset, nil
}

func (r *registry) remove(w *Window) {
	r.windows.Delete(w.Local.Comm.Context)
	if !w.usesCMA {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.threadUsers--
	if r.threadUsers == 0 && r.thread != nil {
		r.thread.stop()
		r.thread.release(r.file)
		r.thread = nil
	}
}

// Close stops the progress thread of a rank that finalizes with windows left. Their memory stays, since the program may still read it.
func (r *registry) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.thread != nil {
		r.thread.stop()
		r.thread = nil
	}
}
