//go:build !go1.27 && !untestedgo

package toolchain

// Tested reports whether Tutti's tests have passed with this release of Go.
const Tested = true
