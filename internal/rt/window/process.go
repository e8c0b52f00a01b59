package window

import (
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/mailbox"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
)

// MaxCMABytes is the most that one call of process_vm_readv or process_vm_writev is asked to move. The kernel's limit is higher.
const MaxCMABytes = 1 << 30

// Process is another process on this node, whose private memory holds a target's part. The fast paths
// first offer an operation to its mailbox, and otherwise use cross-memory attach (CMA).
type Process struct {
	PID     atomic.Int32 // 0 if the kernel does not allow CMA
	Mailbox mailbox.Origin
	buffer  [mailbox.Limit / 8]uint64 // a copy of the target's bytes, protected by the part's mutex
}

// tryCopy puts the n bytes at buffer to the process's address addr, or gets them from there.
func (p *Process) tryCopy(put bool, addr, buffer uintptr, n int) bool {
	if put {
		return p.Mailbox.Try(&rmaop.Update{Code: rmaop.Replace, Size: n, Data: buffer}, addr) || p.move(unix.SYS_PROCESS_VM_WRITEV, buffer, addr, n)
	}
	return p.Mailbox.Try(&rmaop.Update{Code: rmaop.NoOp, Size: n, Result: buffer}, addr) || p.move(unix.SYS_PROCESS_VM_READV, buffer, addr, n)
}

// tryUpdate applies a small update at the process's address addr. The caller holds the part's mutex.
func (p *Process) tryUpdate(u *rmaop.Update, addr uintptr) bool {
	if u.Size > mailbox.Limit {
		return false
	}
	if u.Code == rmaop.Replace && u.Result == 0 {
		return p.tryCopy(true, addr, u.Data, u.Size)
	}
	if p.Mailbox.Try(u, addr) {
		return true
	}
	buffer := raw.Addr(&p.buffer) // read, modify, write
	if !p.tryCopy(false, addr, buffer, u.Size) {
		return false
	}
	wrote := u.Apply(buffer)
	return !wrote || p.tryCopy(true, addr, buffer, u.Size)
}

// move makes one of the two CMA system calls, and reports whether it moved all n bytes.
func (p *Process) move(call, localAddr, remoteAddr uintptr, n int) bool {
	pid := p.PID.Load()
	if pid == 0 || n > MaxCMABytes {
		return false
	}
	local, remote := rmaop.Run{At: int(localAddr), Size: n}, rmaop.Run{At: int(remoteAddr), Size: n}
	moved, _, errno := syscall.RawSyscall6(call, uintptr(pid), uintptr(unsafe.Pointer(&local)), 1, uintptr(unsafe.Pointer(&remote)), 1, 0)
	return errno == 0 && int(moved) == n
}
