//go:build !amd64

package goruntime

// SetSystemReturn does nothing where the layout of the runtime's frames has not been checked.
func SetSystemReturn(uintptr) {}
