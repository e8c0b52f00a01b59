package rma

import (
	"sync"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/mailbox"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/transport/shm"
)

// registry holds a rank's windows, which keeps them from the collector, and its ends of the node's mailboxes.
// Those last until the rank finalizes, since their pages are slow to touch first. A progress thread runs while any window needs one.
type registry struct {
	engine *engine.Engine

	mu          sync.Mutex
	windows     map[*Window]bool
	block       shm.Block // holds the queues of the rank's own mailbox
	stopThread  func()
	threadUsers int

	// The engine's lock protects these.
	outboxes map[int]*mailbox.Outbox // by the target's index on the node
	mappings [][]byte
}

func registryOf(p *core.Process) *registry {
	return p.Windows(func() core.Windows {
		return &registry{engine: p.Engine, windows: map[*Window]bool{}, outboxes: map[int]*mailbox.Outbox{}}
	}).(*registry)
}

// add registers a window. If that needs a mailbox, add returns the offset of its block.
func (r *registry) add(w *Window) (offset int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.windows[w] = true
	if !w.usesMailbox {
		return 0, nil
	}
	r.threadUsers++
	if r.block.Size == 0 {
		if err := r.openInbox(); err != nil {
			return 0, fault.New(fault.NoMem, "cannot share memory with the ranks of this node: %v", err)
		}
	}
	if r.stopThread == nil {
		r.engine.Lock()
		defer r.engine.Unlock()
		r.stopThread = r.engine.RMA.Inbox.StartThread()
	}
	return r.block.Offset, nil
}

func (r *registry) openInbox() error {
	e := r.engine
	block, err := shm.Reserve(e.Node.FD, e.Node.Ranks*mailbox.QueueSize(&e.Node))
	if err != nil {
		return err
	}
	memory, err := block.Map(e.Node.FD)
	if err != nil {
		block.Release(e.Node.FD)
		return err
	}
	e.Lock()
	defer e.Unlock()
	r.block, r.mappings = block, append(r.mappings, memory)
	e.RMA.Inbox.Open(&e.Node, raw.Addr(&memory[0]), !e.Goroutines)
	return nil
}

// outbox returns the rank's end of the mailbox whose block is at an offset, of the rank at an index. The caller holds the engine's lock.
func (r *registry) outbox(index, offset int) (*mailbox.Outbox, error) {
	if b := r.outboxes[index]; b != nil {
		return b, nil
	}
	n := &r.engine.Node
	size := mailbox.QueueSize(n)
	block, start := shm.Block{Offset: offset + n.Index*size, Size: size}, 0
	if offset < 0 { // a System V segment is mapped whole
		block, start = shm.Block{Offset: offset, Size: n.Ranks * size}, n.Index*size
	}
	memory, err := block.Map(n.FD)
	if err != nil {
		return nil, noMemory(size, err)
	}
	b := new(mailbox.Outbox)
	b.Open(n, r.engine.RMA.Memory(), index, r.engine.RMA.ProcessOf(n.Members[index]), raw.Addr(&memory[start]))
	r.outboxes[index], r.mappings = b, append(r.mappings, memory)
	return b, nil
}

func (r *registry) remove(w *Window) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.windows, w)
	if !w.usesMailbox {
		return
	}
	r.threadUsers--
	if r.threadUsers == 0 {
		r.stop()
	}
}

func (r *registry) stop() {
	if r.stopThread != nil {
		r.stopThread()
		r.stopThread = nil
	}
}

// Close closes the mailboxes of a rank that has been halted. The memory of any windows that are left stays, since the program may still read it.
func (r *registry) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stop()
	r.engine.Lock()
	defer r.engine.Unlock()
	r.engine.RMA.CloseMailboxes()
	for _, memory := range r.mappings {
		unmap(memory)
	}
	r.mappings = nil
}
