// Package goruntime fits the Go runtime into a C program. It holds all that the C
// library assumes of the runtime's own variables, apart from the calling convention
// of direct calls. The tests in package endtoend check each assumption.
//
// The core is linked with tutti_start as its entry point, in start_*.s. That clears the
// flags in the runtime's table of signals before it starts the runtime, which then installs
// no handler, changes none of the program's, and unblocks no signal on its threads. Only the
// Makefile gives the linker the flags for that, so those files need its build tag.
package goruntime
