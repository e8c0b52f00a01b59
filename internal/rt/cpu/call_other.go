//go:build !amd64 && !arm64

package cpu

// Call is never reached, since this architecture has no assembly routines.
func Call(_ *uintptr, _, _, _, _ uintptr) uintptr { return 0 }
