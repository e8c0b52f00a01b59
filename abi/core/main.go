// Core is the Go half of the C library: a shared object that the front, in
// abi/front, loads when a program first needs it. All of the C binding's cgo is here.
package main

/*
#cgo LDFLAGS: -Wl,--wrap=mmap -Wl,--wrap=pthread_create -Wl,--wrap=free

#include <stdio.h>
#include <stdlib.h>

#include "hooks.h"

typedef uintptr_t word;

static word allocate(size_t size) {
	void *memory;
	struct callback call = {(word)posix_memalign, {(word)&memory, 64, size}};
	tutti_hooks.call_back(&call);
	return (int)call.result ? 0 : (word)memory;
}

static void release(word memory) { tutti_hooks.call_back(&(struct callback){(word)tutti_hooks.free, {memory}}); }

extern char **environ;
static word environment(void) { return (word)environ; }
*/
import "C"

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/abi/internal/bind"
	"github.com/tutti-mpi/tutti/abi/internal/handle"
)

//export tutti_enter
func tutti_enter(frame unsafe.Pointer) {
	bind.Call(libc{}, (*handle.Frame)(frame))
}

// libc implements program.Library.
type libc struct{}

func (libc) Allocate(size int) uintptr { return uintptr(C.allocate(C.size_t(size))) }

func (libc) Free(memory uintptr) { C.release(C.word(memory)) }

func (libc) Getenv(name string) string {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	return C.GoString(C.getenv(text))
}

func (libc) Environ() uintptr { return uintptr(C.environment()) }

func (libc) FlushStdout() { C.fflush(C.stdout) }

func main() {}
