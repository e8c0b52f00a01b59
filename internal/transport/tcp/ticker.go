package tcp

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// newTicker returns a file from which 8 bytes can be read once a period. The hang detector would
// take a time.Ticker for one of the Go program's own timers, and then never end the job.
func newTicker(period time.Duration) (*os.File, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("timerfd_create", err)
	}
	every := unix.NsecToTimespec(max(period.Nanoseconds(), 1))
	_ = unix.TimerfdSettime(fd, 0, &unix.ItimerSpec{Interval: every, Value: every}, nil) // fails only for a bad argument
	return os.NewFile(uintptr(fd), "ticker"), nil
}
