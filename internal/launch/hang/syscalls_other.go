//go:build !amd64

package hang

// System calls that only amd64 is taken to have. No thread is in a call with one of these numbers.
const (
	sysPause = -2 - iota
	sysPoll
	sysSelect
	sysEpollWait
)
