package rma

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/mailbox"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
	"github.com/tutti-mpi/tutti/internal/rt/window"
	"github.com/tutti-mpi/tutti/internal/transport/shm"
)

// The CMA route reaches another process's private memory by cross-memory attach. In a dynamic window the origin
// does so only for ranges that it knows to be attached. It learns them from the target's progress thread,
// which applies the other operations, and caches them in Part.Attached until the target detaches anything.

// openProcess prepares the first operation on a target with the CMA route. The caller holds the engine's lock.
func (w *Window) openProcess(t *target) (err error) {
	t.queue, err = shm.Block{Offset: t.queueOffset, Size: queueSize}.Map(w.Engine.Node.FD)
	if err != nil {
		return noMemory(queueSize, err)
	}
	peer := w.Comm.Peers[t.rank]
	p := &window.Process{Mailbox: mailbox.To(&w.Engine.Node, peer)}
	p.PID.Store(w.Engine.RMA.ProcessOf(peer))
	t.Process = p
	return nil
}

// applyByCMA applies an operation with process_vm_readv and process_vm_writev. If the kernel refuses, or the
// memory is not known to be attached, it returns retry: the caller must then build the operation again, for the progress thread.
func (t *target) applyByCMA(o *rmaop.Operation, result uintptr, b *buffers) (retry bool, err error) {
	if t.Part.NeedsMutex(o) {
		t.Part.Mutex().Lock()
		defer t.Part.Mutex().Unlock()
	}
	if t.Part.Dynamic {
		t.dropStaleRanges()
	}
	if t.Part.Outside(o) != nil {
		return true, nil
	}
	for i := range int(o.Runs) {
		o.Run(i).At += int(t.Part.Base)
	}
	if o.Code == rmaop.NoOp {
		return t.moveByCMA(unix.SYS_PROCESS_VM_READV, result, o) < o.Bytes, nil
	}
	data := o.Data
	if o.Code != rmaop.Replace || o.Fetch { // read, modify, write
		data = raw.Addr(&b.target)
		if t.moveByCMA(unix.SYS_PROCESS_VM_READV, data, o) < o.Bytes {
			return true, nil
		}
		u := o.Update(result, raw.Addr(&b.scratch))
		// Writing back what a failed swap has read could undo a store, such as the one that frees a program's own lock.
		if wrote := u.Apply(data); !wrote {
			return false, nil
		}
	}
	n := t.moveByCMA(unix.SYS_PROCESS_VM_WRITEV, data, o)
	if n > 0 && n < o.Bytes && o.Atomic { // a retry would apply a part of it twice
		return false, fault.New(fault.Other, "the kernel wrote only %d of %d bytes to the target: is all of its window writable?", n, o.Bytes)
	}
	return n < o.Bytes, nil
}

// moveByCMA copies between the packed bytes at addr and an operation's runs, and returns how many
// bytes it moved. After any failure it turns CMA off for the target.
func (t *target) moveByCMA(call, addr uintptr, o *rmaop.Operation) int {
	local := rmaop.Run{At: int(addr), Size: o.Bytes}
	moved, _, errno := unix.Syscall6(call, uintptr(t.Process.PID.Load()), uintptr(unsafe.Pointer(&local)), 1, o.List, uintptr(o.Runs), 0)
	if errno != 0 {
		moved = 0
	}
	if int(moved) < o.Bytes {
		t.Process.PID.Store(0)
	}
	return int(moved)
}

// applyByProgressThread has the target's progress thread apply an operation, and caches the attached range that it reports.
func (t *target) applyByProgressThread(context uint64, o *rmaop.Operation, result uintptr) (outcome, error) {
	r, err := queueIn(t.queue).submit(context, o, result)
	if r.attached.Size > 0 && t.Process.PID.Load() != 0 {
		t.Part.Mutex().Lock()
		defer t.Part.Mutex().Unlock()
		t.dropStaleRanges()
		if t.detaches == r.detaches {
			t.Part.Attached.Add(r.attached)
		}
	}
	return r, err
}

// dropStaleRanges empties the cache of attached ranges if the target has detached any. The caller holds the part's mutex.
func (t *target) dropStaleRanges() {
	if now := t.Part.Control.Ptr().Detaches.Load(); now != t.detaches {
		t.detaches = now
		t.Part.Attached = rmaop.RangeSet{}
	}
}
