//go:build go1.27 || untestedgo

package toolchain

// Tested is false for a later release of Go. The build tag untestedgo imitates one.
const Tested = false
