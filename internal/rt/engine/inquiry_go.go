package engine

import (
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/cpu"
)

// Inquire asks the node's rank i for its Outlook, given the IDs of at most MaxTimers POSIX timers.
func (w *Watch) Inquire(i int, timers []int32) {
	q := &w.page(i).inquiry
	q.timerCount = copy(q.timers[:], timers)
	q.asked.Add(1)
	w.wakePoller(i)
}

// Outlook returns the answer to the last inquiry. If there is none yet, it wakes the rank again, which may have been just about to sleep.
func (w *Watch) Outlook(i int) (outlook Outlook, answered bool) {
	q := &w.page(i).inquiry
	if q.open() {
		w.wakePoller(i)
		return Outlook{}, false
	}
	return q.outlook, true
}

// wakePoller leaves the rank marked as asleep, so that it does not count this as progress.
func (w *Watch) wakePoller(i int) {
	s := w.node.station(i)
	if s.bell[0] == 0 {
		futexWakeOne(&s.asleep)
		return
	}
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err == nil { // else no answer comes, and the job is left running
		_ = knock(uintptr(fd), &s.bell)
		unix.Close(fd)
	}
}

// maxStackDump bounds the memory for looking at a program's goroutines.
const maxStackDump = 64 << 20

// goroutineActive reports whether any other goroutine of a Go program might go on by itself.
func goroutineActive() bool {
	for size := 64 << 10; size <= maxStackDump; size *= 4 {
		dump := make([]byte, size)
		length := runtime.Stack(dump, true)
		if length < size {
			return slices.ContainsFunc(strings.Split(string(dump[:length]), "\n\n")[1:], isActive)
		}
	}
	return true
}

// dropStoppedTimers has the runtime forget timers that have been stopped. Until then it sleeps as if they
// were armed. It drops those of a processor when that schedules, so this keeps several busy at once.
func dropStoppedTimers() {
	const mostProcessors = 16
	until := time.Now().Add(5 * time.Millisecond)
	for range min(runtime.GOMAXPROCS(0), mostProcessors) {
		go func() {
			for time.Now().Before(until) {
				cpu.Pause()
			}
			time.Sleep(time.Millisecond) // the runtime now works out anew how long it may sleep
		}()
	}
}

// isActive takes one goroutine's part of a stack dump, which starts as "goroutine 7 [chan receive]:".
// A wait for a timer's channel looks like any other, but the launcher sees the runtime's wait for the timer.
func isActive(stack string) bool {
	_, state, _ := strings.Cut(stack, " [")
	_, creator, _ := strings.Cut(stack, "\ncreated by ")
	startsWithOneOf := func(text string, starts ...string) bool {
		return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(text, start) })
	}
	return !startsWithOneOf(state, "chan ", "select", "sync.", "semacquire", "coroutine") &&
		!startsWithOneOf(creator, "github.com/tutti-mpi/tutti/internal/", "runtime.", "os/signal.")
}
