package rma

import (
	"math/bits"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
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
	if w.e.Counters() != nil {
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

// word is find for the commonest access, of 8 bytes that are mapped, in a rank without a ledger. It returns their address, or 0.
func (w *Window) word(t *target, disp int) uintptr {
	if uint(disp) >= uint(t.words) || !w.reaches(t) || w.e.Counters() != nil {
		return 0
	}
	w.used, w.ordered = true, false
	return t.part.Base + uintptr(disp*t.unit)
}

// PutWordAtOnce is a shorter cut for a Put of 8 bytes.
func (w *Window) PutWordAtOnce(rank, disp int, origin uintptr) bool {
	if uint(rank) >= uint(len(w.targets)) {
		return false
	}
	addr := w.word(&w.targets[rank], disp)
	if addr != 0 {
		*raw.At[uint64](addr) = *raw.At[uint64](origin)
	}
	return addr != 0
}

// PutAtOnce is the shortcut for a Put.
func (w *Window) PutAtOnce(rank, disp int, origin uintptr, n int) bool {
	t, addr := w.find(rank, disp, n)
	return t != nil && t.write(addr, origin, n) && w.noted(rank, n, n)
}

// GetAtOnce is the shortcut for a Get.
func (w *Window) GetAtOnce(rank, disp int, result uintptr, n int) bool {
	t, addr := w.find(rank, disp, n)
	return t != nil && t.read(result, addr, n) && w.noted(rank, n, 0)
}

func (t *target) write(addr, from uintptr, n int) bool {
	if t.route == mapped {
		rmaop.Copy(addr, from, n)
		return true
	}
	return t.near != nil && (t.near.asker.Ask(engine.WriteBytes, addr, from, 0, n) || t.near.moveAtOnce(unix.SYS_PROCESS_VM_WRITEV, from, addr, n))
}

func (t *target) read(to, addr uintptr, n int) bool {
	if t.route == mapped {
		rmaop.Copy(to, addr, n)
		return true
	}
	return t.near != nil && (t.near.asker.Ask(engine.ReadBytes, addr, 0, to, n) || t.near.moveAtOnce(unix.SYS_PROCESS_VM_READV, to, addr, n))
}

func (n *neighbor) moveAtOnce(call, here, there uintptr, size int) bool {
	if n.pid.Load() == 0 || size > mostCopied {
		return false
	}
	local, remote := rmaop.Run{At: int(here), Size: size}, rmaop.Run{At: int(there), Size: size}
	moved, _, errno := syscall.RawSyscall6(call, uintptr(n.pid.Load()), uintptr(unsafe.Pointer(&local)), 1, uintptr(unsafe.Pointer(&remote)), 1, 0)
	return errno == 0 && int(moved) == size
}
