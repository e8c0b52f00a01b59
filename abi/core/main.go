// Core is the Go half of the C library: a shared object that the front, in
// abi/front, loads when a program first needs it. All of the door's cgo is here.
package main

/*
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static void call_operator(uintptr_t fn, uintptr_t in, uintptr_t inout, int64_t count, int datatype, int large) {
	int small = count;
	((void (*)(void *, void *, void *, int *))fn)((void *)in, (void *)inout, large ? (void *)&count : &small, &datatype);
}

// Every other callback takes at most seven words.
static int call_back(uintptr_t fn, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f, uintptr_t g) {
	typedef uintptr_t word;
	return ((int (*)(word, word, word, word, word, word, word))fn)(a, b, c, d, e, f, g);
}

static uintptr_t allocate(size_t size) {
	void *memory;
	return posix_memalign(&memory, 64, size) == 0 ? (uintptr_t)memory : 0;
}

extern char **environ;
static uintptr_t environment(void) { return (uintptr_t)environ; }

static void release(uintptr_t memory) { free((void *)memory); }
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
	C.call_operator(C.uintptr_t(fn), C.uintptr_t(in), C.uintptr_t(inout), C.int64_t(count), C.int(datatype), C.int(form))
}

func (libc) CallBack(fn uintptr, args ...uintptr) int {
	var a [7]C.uintptr_t
	for i, word := range args {
		a[i] = C.uintptr_t(word)
	}
	return int(C.call_back(C.uintptr_t(fn), a[0], a[1], a[2], a[3], a[4], a[5], a[6]))
}

func (libc) Allocate(size int) uintptr { return uintptr(C.allocate(C.size_t(size))) }

func (libc) Release(memory uintptr) { C.release(C.uintptr_t(memory)) }

func (libc) Getenv(name string) string {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	return C.GoString(C.getenv(text))
}

func (libc) Environ() uintptr { return uintptr(C.environment()) }

func (libc) Flush() { C.fflush(C.stdout) }

func main() {}
