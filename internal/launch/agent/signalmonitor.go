package agent

import (
	"io"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/launch/proc"
)

// A signal that reaches mpirun may have reached the ranks too: Ctrl-C and timeout(1) signal the whole
// process group, and a batch system every process. The signal itself does not say. So each agent keeps
// an idle child in the ranks' process group, the signal monitor, which reports the signals that it gets.

const (
	monitorName = "signal-monitor\x00"
	// syncSignal has the monitor answer. The kernel delivers signals with lower numbers first.
	syncSignal = syscall.Signal(63)
	// syncLimit bounds the wait for a monitor that is stopped, or has been killed.
	syncLimit = time.Second
)

// signalMonitor is the agent's handle on that process. The zero value is one that could not be started.
type signalMonitor struct {
	pid    int
	synced chan struct{}
}

// startSignalMonitor calls report with each signal of the list that the monitor gets. If it cannot
// be started, as under qemu-user, the job runs all the same and a rank may get a signal twice.
func startSignalMonitor(signals []syscall.Signal, report func(syscall.Signal)) signalMonitor {
	var pipe [2]int
	if unix.Pipe2(pipe[:], unix.O_CLOEXEC) != nil {
		return signalMonitor{}
	}
	m := signalMonitor{forkMonitor(pipe[1], proc.SignalSet(signals...)|proc.SignalSet(syncSignal)), make(chan struct{}, 1)}
	go m.listen(proc.Pollable(pipe[0]), report)
	return m
}

func (m signalMonitor) listen(from io.Reader, report func(syscall.Signal)) {
	for number := make([]byte, 1); ; {
		if _, err := from.Read(number); err != nil {
			return
		}
		if sig := syscall.Signal(number[0]); sig != syncSignal {
			report(sig)
			continue
		}
		select {
		case m.synced <- struct{}{}:
		default:
		}
	}
}

// sync returns once every signal that the monitor has been sent is reported. Calls must not overlap.
func (m signalMonitor) sync() {
	if m.pid == 0 {
		return
	}
	select {
	case <-m.synced: // the answer to a call that gave up
	default:
	}
	_ = unix.Kill(m.pid, syncSignal) // the ID stays the monitor's until stop has reaped it
	proc.Within(syncLimit, m.synced)
}

// stop ends the monitor.
func (m signalMonitor) stop() {
	if m.pid != 0 {
		_ = unix.Kill(m.pid, unix.SIGKILL)
		_, _ = unix.Wait4(m.pid, nil, unix.WCLONE, nil)
	}
}

// forkMonitor returns the monitor's process ID, or 0. A fork without an exec costs one thread, and no start of a Go runtime.
func forkMonitor(pipe int, awaited uint64) int {
	defer proc.BlockSignals(^uint64(0))()
	// The kernel has laid the arguments out one after another, and os.Args points there.
	length := 0
	for _, arg := range os.Args {
		length += len(arg) + 1
	}
	return runMonitor(pipe, os.Getpid(), &awaited, unsafe.Slice(unsafe.StringData(os.Args[0]), length))
}

// runMonitor forks, and returns only in the parent. The child has no Go runtime, so it only makes system calls. It shares
// the table of descriptors, so that it keeps no pipe open, and has no exit signal, so that waiting for any child skips it.
//
//go:nosplit
//go:norace
func runMonitor(pipe, parent int, awaited *uint64, commandLine []byte) int {
	pid, _, errno := syscall.RawSyscall6(unix.SYS_CLONE, unix.CLONE_FILES, 0, 0, 0, 0, 0)
	if errno != 0 {
		return 0
	}
	if pid != 0 {
		return int(pid)
	}
	// With the agent's name it would get the signals that pkill means for the agent alone.
	clear(commandLine)
	copy(commandLine, monitorName)
	_, _, _ = syscall.RawSyscall6(unix.SYS_PRCTL, unix.PR_SET_NAME, uintptr(unsafe.Pointer(unsafe.StringData(monitorName))), 0, 0, 0, 0)
	_, _, _ = syscall.RawSyscall6(unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0, 0)
	for {
		if now, _, _ := syscall.RawSyscall6(unix.SYS_GETPPID, 0, 0, 0, 0, 0, 0); int(now) != parent {
			_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, 0, 0, 0, 0, 0, 0)
		}
		sig, _, errno := syscall.RawSyscall6(unix.SYS_RT_SIGTIMEDWAIT, uintptr(unsafe.Pointer(awaited)), 0, 0, unsafe.Sizeof(*awaited), 0, 0)
		if number := byte(sig); errno == 0 {
			_, _, _ = syscall.RawSyscall6(unix.SYS_WRITE, uintptr(pipe), uintptr(unsafe.Pointer(&number)), 1, 0, 0, 0)
		}
	}
}
