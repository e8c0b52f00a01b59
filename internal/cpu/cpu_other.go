//go:build !amd64 || go1.27

package cpu

// Pause tells the core that the caller is spinning.
func Pause() {}
