// Core is the Go half of the C library: a shared object that the front, in
// abi/front, loads when a program first needs it. All of the door's cgo is here.
package main

/*
#include <stdint.h>
#include <stdlib.h>

static void call_operator(uintptr_t fn, uintptr_t in, uintptr_t inout, int64_t count, int datatype, int large) {
	int small = count;
	((void (*)(void *, void *, void *, int *))fn)((void *)in, (void *)inout, large ? (void *)&count : &small, &datatype);
}

static uintptr_t allocate(size_t size) {
	void *memory;
	return posix_memalign(&memory, 64, size) == 0 ? (uintptr_t)memory : 0;
}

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

func (libc) Allocate(size int) uintptr { return uintptr(C.allocate(C.size_t(size))) }

func (libc) Release(memory uintptr) { C.release(C.uintptr_t(memory)) }

func (libc) Getenv(name string) string {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	return C.GoString(C.getenv(text))
}

func main() {}
