//go:build !amd64 && !arm64

package cpu

// Caller returns 0, since Go keeps no frame pointer on this architecture.
func Caller() uintptr { return 0 }
