package hang

import (
	"encoding/binary"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/procfs"
)

// threadWait is what a thread sleeps on. The zero value is a wait that only the job's other threads, or a signal, can end.
type threadWait struct {
	activity string // why it might end otherwise
	fds      []int  // the descriptors that can end it
}

// The operations of futex(2) that wait. Each has its time limit as the fourth argument.
const (
	futexWait          = 0
	futexLockPI        = 6
	futexWaitBitset    = 9
	futexWaitRequeuePI = 11
	futexLockPI2       = 13

	futexOperation = 0x7f
	futexPrivate   = 0x80
)

// maxPolled limits how many descriptors of one system call are inspected.
const maxPolled = 1 << 16

// waitOf reads a thread's system call. One that it does not know might end at any time.
func waitOf(p procfs.Process, t procfs.Thread) threadWait {
	a := t.Args
	unless := func(timed bool, w threadWait) threadWait {
		if timed {
			return threadWait{activity: waitsForTime}
		}
		return w
	}
	switch t.Call {
	case procfs.Running:
		return threadWait{activity: isRunning}
	case unix.SYS_WAIT4, unix.SYS_WAITID, unix.SYS_RT_SIGSUSPEND, sysPause:
		return threadWait{}
	case unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP, unix.SYS_RESTART_SYSCALL:
		return threadWait{activity: waitsForTime}
	case unix.SYS_RT_SIGTIMEDWAIT:
		return unless(a[2] != 0, threadWait{})
	case unix.SYS_FUTEX:
		waits := slices.Contains([]uint64{futexWait, futexLockPI, futexWaitBitset, futexWaitRequeuePI, futexLockPI2}, a[1]&futexOperation)
		if waits && (a[1]&futexPrivate != 0 || !p.MappingAt(uintptr(a[0])).Shared) {
			return unless(a[3] != 0, threadWait{})
		}
	case unix.SYS_READ, unix.SYS_READV:
		return threadWait{fds: []int{int(a[0])}}
	case unix.SYS_EPOLL_PWAIT, sysEpollWait:
		return unless(int32(a[3]) >= 0, threadWait{fds: p.EpollSet(int(a[0]))})
	case unix.SYS_EPOLL_PWAIT2:
		return unless(a[3] != 0, threadWait{fds: p.EpollSet(int(a[0]))})
	case sysPoll:
		return unless(int32(a[2]) >= 0, polled(p, a[0], a[1]))
	case unix.SYS_PPOLL:
		return unless(a[2] != 0, polled(p, a[0], a[1]))
	case unix.SYS_PSELECT6, sysSelect:
		return unless(a[4] != 0, selected(p, uint64(uint32(a[0])), a[1:4]))
	}
	return threadWait{activity: waitsForOther}
}

// polled reads the array that was given to poll.
func polled(p procfs.Process, array, count uint64) (w threadWait) {
	const entrySize = 8
	entries, err := p.Read(array, int(min(count, maxPolled))*entrySize)
	if err != nil || count > maxPolled {
		return threadWait{activity: cannotInspect}
	}
	for entry := range slices.Chunk(entries, entrySize) {
		if fd := int32(binary.NativeEndian.Uint32(entry)); fd >= 0 {
			w.fds = append(w.fds, int(fd))
		}
	}
	return w
}

// selected reads the sets that were given to select.
func selected(p procfs.Process, count uint64, sets []uint64) (w threadWait) {
	for _, set := range sets {
		if set == 0 {
			continue
		}
		words, err := p.Read(set, int(min(count, maxPolled)+63)/64*8)
		if err != nil || count > maxPolled {
			return threadWait{activity: cannotInspect}
		}
		for fd := range int(count) {
			if binary.NativeEndian.Uint64(words[fd/64*8:])>>(fd%64)&1 != 0 {
				w.fds = append(w.fds, fd)
			}
		}
	}
	return w
}

// descriptors returns why one of a process's descriptors might become ready, or "" if only the job's own threads can make it so.
func (in *inspector) descriptors(p procfs.Process, fds []int) string {
	for _, fd := range fds {
		switch file := p.File(fd); {
		case file == "anon_inode:[timerfd]":
			if p.TimerArmed(fd) {
				return hasTimer
			}
		case file == "anon_inode:[eventfd]", file == "anon_inode:[signalfd]":
		case !strings.HasPrefix(file, "pipe:") || slices.Contains(in.outside, file):
			return waitsForOther
		}
	}
	return ""
}
