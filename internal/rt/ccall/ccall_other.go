//go:build !amd64

package ccall

// callOnCStack returns false, since this architecture has no direct calls.
func callOnCStack(*frame) bool { return false }
