// Package toolchain says what the Go release that compiles Tutti allows. Code that relies on
// the internals of Go's compiler or runtime asks here, and has no build constraint of its own.
//
// docs/building.md tells how to move to a new release.
package toolchain

import "runtime"

// DirectCalls reports whether C can call restricted Go without cgo. That needs
// Go's internal calling convention, and a trampoline that exists only for amd64.
const DirectCalls = Tested && runtime.GOARCH == "amd64"
