package hang

import "golang.org/x/sys/unix"

// System calls that newer architectures lack.
const (
	sysPause     = unix.SYS_PAUSE
	sysPoll      = unix.SYS_POLL
	sysSelect    = unix.SYS_SELECT
	sysEpollWait = unix.SYS_EPOLL_WAIT
)
