package engine

import (
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Only a process itself can read its timers. So before the launcher ends a job as stuck, it writes
// an inquiry to each rank's note page and wakes the poller, which answers before it sleeps again.

// MaxTimers is the most POSIX timers that an inquiry can name.
const MaxTimers = 32

// Outlook is what a rank says of the things in it that may yet end a wait.
type Outlook struct {
	TimerArmed      bool // that of alarm and setitimer, or one that the inquiry names
	GoroutineActive bool // one of the program's waits for more than another goroutine
}

type inquiry struct {
	asked, answered atomic.Uint64 // it is open while they differ
	timerCount      int
	timers          [MaxTimers]int32
	outlook         Outlook
}

func (q *inquiry) open() bool { return q.asked.Load() != q.answered.Load() }

// answer leaves out the timers of setitimer that count CPU time, which a sleeping process does not use.
func (q *inquiry) answer(goroutineActive bool) {
	asked := q.asked.Load()
	armed := isArmed(unix.SYS_GETITIMER, uintptr(unix.ItimerReal))
	for i := range q.timers {
		if i < q.timerCount && isArmed(unix.SYS_TIMER_GETTIME, uintptr(q.timers[i])) {
			armed = true
		}
	}
	q.outlook = Outlook{armed, goroutineActive}
	q.answered.Store(asked)
}

// isArmed makes either call. Both give the interval and then the time that is left, as two words each.
//
//go:nocheckptr
func isArmed(call, timer uintptr) bool {
	var times [4]int64
	_, _, _ = syscall.RawSyscall6(call, timer, uintptr(unsafe.Pointer(&times)), 0, 0, 0, 0)
	return times[0]|times[1]|times[2]|times[3] != 0
}
