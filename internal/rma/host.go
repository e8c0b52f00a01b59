package rma

import (
	"sync"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
)

// host has a rank's windows, which it keeps alive, and a courier for as long as any needs one.
type host struct {
	file    int
	windows sync.Map // by context

	mu      sync.Mutex
	courier *courier
	clients int
}

func hostOf(p *core.Process) *host {
	return p.Windows(func() core.Windows { return &host{file: p.Engine.SharedFile()} }).(*host)
}

// add returns where the courier's desk is, if the window needs one.
func (h *host) add(w *Window) (desk int, err error) {
	h.windows.Store(w.own.Comm.Context, w)
	if !w.couried {
		return 0, nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.clients++
	if h.courier == nil {
		h.courier, err = hire(h)
		if err != nil {
			return 0, fault.New(fault.NoMem, "cannot share memory with the ranks of this node: %v", err)
		}
	}
	return h.courier.block.Offset, nil
}

func (h *host) remove(w *Window) {
	h.windows.Delete(w.own.Comm.Context)
	if !w.couried {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.clients--
	if h.clients == 0 && h.courier != nil {
		h.courier.stop()
		h.courier.release(h.file)
		h.courier = nil
	}
}

// Close is for a rank that ends with windows left. Their memory stays, since the program may still read it.
func (h *host) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.courier != nil {
		h.courier.stop()
		h.courier = nil
	}
}
