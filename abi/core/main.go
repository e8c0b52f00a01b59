// Core is the Go half of the C library: a shared object that the front, in
// abi/front, loads when a program first needs it. All of the C binding's cgo is here.
package main

/*
#cgo LDFLAGS: -Wl,--wrap=mmap -Wl,--wrap=pthread_create -Wl,--wrap=free

#include <stdio.h>
#include <stdlib.h>

#include "host.h"

typedef uintptr_t word;

static word call_back(word fn, word a, word b, word c, word d, word e, word f, word g) {
	return tutti_host.call_back(&(struct callback){fn, {a, b, c, d, e, f, g}});
}

static void call_operator(word fn, word in, word inout, int64_t count, int datatype, int large) {
	int small = count;
	call_back(fn, in, inout, large ? (word)&count : (word)&small, (word)&datatype, 0, 0, 0);
}

static word allocate(size_t size) {
	void *memory;
	int failed = call_back((word)posix_memalign, (word)&memory, 64, size, 0, 0, 0, 0);
	return failed ? 0 : (word)memory;
}

static void release(word memory) { call_back((word)tutti_host.free, memory, 0, 0, 0, 0, 0, 0); }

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

type libc struct{}

func (libc) CallOperator(fn, in, inout uintptr, count int, datatype handle.Handle, form handle.Form) {
	C.call_operator(C.word(fn), C.word(in), C.word(inout), C.int64_t(count), C.int(datatype), C.int(form))
}

func (libc) CallBack(fn uintptr, args ...uintptr) int {
	var a [7]C.word
	for i, word := range args {
		a[i] = C.word(word)
	}
	return int(C.int(C.call_back(C.word(fn), a[0], a[1], a[2], a[3], a[4], a[5], a[6])))
}

func (libc) Allocate(size int) uintptr { return uintptr(C.allocate(C.size_t(size))) }

func (libc) Release(memory uintptr) { C.release(C.word(memory)) }

func (libc) Getenv(name string) string {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	return C.GoString(C.getenv(text))
}

func (libc) Environ() uintptr { return uintptr(C.environment()) }

func (libc) Flush() { C.fflush(C.stdout) }

func main() {}
