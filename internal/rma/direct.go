package rma

import (
	"math/bits"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/datatype"
	"github.com/tutti-mpi/tutti/internal/exposed"
	"github.com/tutti-mpi/tutti/internal/reduce"
)

// The shortcuts for direct calls, on n > 0 bytes without gaps. They keep to the engine's dialect, and read the state of the
// epochs without its lock, which is sound in a correct program. One that reports false has left the call to the usual way.

// find returns the target of a valid access on the node, and its address in the process that has it, or nil.
func (w *Window) find(rank, disp, n int) (*target, uintptr) {
	if uint(rank) >= uint(len(w.targets)) {
		return nil, 0
	}
	t := &w.targets[rank]
	high, at := bits.Mul64(uint64(disp), uint64(t.unit))
	// A dynamic part has no size.
	if high != 0 || at > uint64(t.part.Size) || n > t.part.Size-int(at) || t.route == far || !w.reaches(t) {
		return nil, 0
	}
	w.used, w.ordered = true, false
	return t, t.part.Base + uintptr(at)
}

// noted enters an access in the ledger, if there is one.
func (w *Window) noted(rank, bytes, sent int) bool {
	if w.e.Ledger() != nil {
		w.noteAtOnce(rank, bytes, sent)
	}
	return true
}

//go:noinline
func (w *Window) noteAtOnce(rank, bytes, sent int) {
	w.e.Lock()
	w.e.NoteAccess(w.own.Comm.Peers[rank], bytes, sent)
	w.e.Unlock()
}

// PutAtOnce is the shortcut for a Put.
func (w *Window) PutAtOnce(rank, disp int, origin uintptr, n int) bool {
	switch t, addr := w.find(rank, disp, n); {
	case t == nil:
		return false
	case t.route == mapped:
		exposed.Copy(addr, origin, n)
	case !t.near.moveAtOnce(unix.SYS_PROCESS_VM_WRITEV, origin, addr, n):
		return false
	}
	return w.noted(rank, n, n)
}

// GetAtOnce is the shortcut for a Get.
func (w *Window) GetAtOnce(rank, disp int, result uintptr, n int) bool {
	switch t, addr := w.find(rank, disp, n); {
	case t == nil:
		return false
	case t.route == mapped:
		exposed.Copy(result, addr, n)
	case !t.near.moveAtOnce(unix.SYS_PROCESS_VM_READV, result, addr, n):
		return false
	}
	return w.noted(rank, n, 0)
}

func (n *neighbor) moveAtOnce(call, here, there uintptr, size int) bool {
	if n == nil || n.pid.Load() == 0 || size > mostCopied {
		return false
	}
	local, remote := exposed.Run{At: int(here), Size: size}, exposed.Run{At: int(there), Size: size}
	moved, _, errno := syscall.RawSyscall6(call, uintptr(n.pid.Load()), uintptr(unsafe.Pointer(&local)), 1, uintptr(unsafe.Pointer(&remote)), 1, 0)
	return errno == 0 && int(moved) == size
}

// guarded is find for a mapped part. It returns the guard, which it has taken, or nil.
func (w *Window) guarded(rank, disp, n int) (*exposed.Guard, uintptr) {
	t, addr := w.find(rank, disp, n)
	if t == nil || t.route != mapped || n > exposed.MostBytes || !t.part.Control.Ptr().Guard.Try() {
		return nil, 0
	}
	return &t.part.Control.Ptr().Guard, addr
}

func overlap(a, b uintptr, n int) bool { return a-b+uintptr(n-1) < uintptr(2*n-1) }

// AccumulateAtOnce is the shortcut for an Accumulate of a predefined type, or with a result for a GetAccumulate.
func (w *Window) AccumulateAtOnce(rank, disp int, origin, result uintptr, count int, t *datatype.Type, op reduce.Op) bool {
	kernel, n := reduce.For(op, t), count*t.Size()
	if op == reduce.NoOp {
		if result == 0 {
			return false
		}
	} else if kernel == 0 && op != reduce.Replace || origin == 0 || overlap(origin, result, n) {
		return false
	}
	guard, addr := w.guarded(rank, disp, n)
	if guard == nil {
		return false
	}
	if result != 0 {
		exposed.Copy(result, addr, n)
	}
	sent := n
	switch op {
	case reduce.NoOp:
		sent = 0
	case reduce.Replace:
		exposed.Copy(addr, origin, n)
	default:
		kernel.Apply(addr, addr, origin, count)
	}
	guard.Unlock()
	return w.noted(rank, n, sent)
}

// AddAtOnce is the shortcut for the commonest GetAccumulate: a sum of one integer of 1, 2, 4 or 8 bytes.
func (w *Window) AddAtOnce(rank, disp int, origin, result uintptr, n int) bool {
	t, addr := w.find(rank, disp, n)
	if t == nil || t.route != mapped || !t.part.Control.Ptr().Guard.Try() {
		return false
	}
	switch n {
	case 8:
		add[uint64](addr, origin, result)
	case 4:
		add[uint32](addr, origin, result)
	case 2:
		add[uint16](addr, origin, result)
	default:
		add[uint8](addr, origin, result)
	}
	t.part.Control.Ptr().Guard.Unlock()
	w.ordered = true
	return w.noted(rank, n, n)
}

//go:nocheckptr
func add[T uint8 | uint16 | uint32 | uint64](addr, origin, result uintptr) {
	old := *(*T)(unsafe.Add(nil, addr))
	*(*T)(unsafe.Add(nil, addr)) = old + *(*T)(unsafe.Add(nil, origin))
	*(*T)(unsafe.Add(nil, result)) = old
}

// SwapAtOnce is the shortcut for a CompareAndSwap.
func (w *Window) SwapAtOnce(rank, disp int, origin, compare, result uintptr, t *datatype.Type) bool {
	n := t.Size()
	if !Swappable(t) || overlap(origin, result, n) || overlap(compare, result, n) {
		return false
	}
	guard, addr := w.guarded(rank, disp, n)
	if guard == nil {
		return false
	}
	exposed.Copy(result, addr, n)
	exposed.CompareAndSwap(addr, origin, compare, n)
	guard.Unlock()
	return w.noted(rank, n, n)
}
