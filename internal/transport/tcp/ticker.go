package tcp

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// newTicker returns a file from which 8 bytes can be read once a period. A time.Ticker would look like
// a timer of a Go program's own to the hang detector, which then would never end the job.
func newTicker(period time.Duration) (*os.File, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("timerfd_create", err)
	}
	every := unix.NsecToTimespec(max(period.Nanoseconds(), 1))
	_ = unix.TimerfdSettime(fd, 0, &unix.ItimerSpec{Interval: every, Value: every}, nil) // fails only for a bad argument
	return os.NewFile(uintptr(fd), "ticker"), nil
}
