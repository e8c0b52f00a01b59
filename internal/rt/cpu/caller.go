//go:build amd64 || arm64

package cpu

// Caller returns the address that the calling function will return to, read
// through the frame pointer. That function must be marked go:noinline.
// Caller is for ordinary Go, not for restricted Go.
func Caller() uintptr
