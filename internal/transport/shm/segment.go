package shm

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/machine"
)

// A System V segment does not count against ulimit -f, and other ranks need only its ID. It is
// marked for removal at once, so that nothing is left behind; Linux lets it be attached for as long
// as it has a mapping.

// Flags from <sys/shm.h>.
const (
	shmNoReserve = 0o10000
	shmRemap     = 0o40000
)

// newSegment returns a block that is a System V segment.
func newSegment(fd, size int) (Block, error) {
	if err := checkNamespace(fd); err != nil {
		return Block{}, err
	}
	id, err := unix.SysvShmGet(unix.IPC_PRIVATE, wholeUnits(size), unix.IPC_CREAT|shmNoReserve|0o600)
	if err != nil {
		return Block{}, fmt.Errorf("ulimit -f leaves no room in the node's file, and a System V segment is refused too (see ipcs -l): %w", err)
	}
	memory, err := unix.SysvShmAttach(id, 0, 0)
	_, _ = unix.SysvShmCtl(id, unix.IPC_RMID, nil) // its creator is always allowed to
	if err != nil {
		return Block{}, machine.ExplainMapping(err)
	}
	if len(memory) > blockUnit {
		_ = unix.MunmapPtr(unsafe.Pointer(&memory[blockUnit]), uintptr(len(memory)-blockUnit)) // only saves address space
	}
	return Block{Offset: ^id, Size: size, attached: unsafe.Pointer(&memory[0])}, nil
}

// mapSegment attaches the segment over an anonymous mapping, so that unix.Munmap accepts the
// result.
func (b Block) mapSegment(fd int) ([]byte, error) {
	if err := checkNamespace(fd); err != nil {
		return nil, err
	}
	memory, err := unix.Mmap(-1, 0, wholeUnits(b.Size), unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil, machine.ExplainMapping(err)
	}
	if _, err := unix.SysvShmAttach(^b.Offset, uintptr(unsafe.Pointer(&memory[0])), shmRemap); err != nil {
		_ = unix.Munmap(memory) // nothing depends on it
		return nil, err
	}
	return memory, nil
}

// checkNamespace returns an error unless all ranks that use segments are in one IPC namespace,
// where a segment's ID means the same to all.
func checkNamespace(fd int) error {
	var own unix.Stat_t
	if err := unix.Stat("/proc/self/ns/ipc", &own); err != nil {
		return fmt.Errorf("ulimit -f leaves no room in the node's file, and this rank's IPC namespace is unknown: %w", err)
	}
	same := false
	err := withHeader(fd, func(h *header) { same = h.ipc.CompareAndSwap(0, own.Ino) || h.ipc.Load() == own.Ino })
	if err == nil && !same {
		return errors.New("ulimit -f leaves no room in the node's file, and the ranks have different IPC namespaces")
	}
	return err
}
