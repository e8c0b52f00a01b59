//go:build !amd64 || go1.27

package goruntime

// SetSystemReturn does nothing where the layout of the runtime's frames has not been checked.
func SetSystemReturn(uintptr) {}
