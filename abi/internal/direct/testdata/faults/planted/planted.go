// Package planted has functions for the audit to judge. Each breaks one rule of restricted Go, except Clean,
// CallsThroughGate and CallsGo.
package planted

import (
	"fmt"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/ccall"
	"github.com/tutti-mpi/tutti/internal/rt/gocall"
)

var All = []func(int){Clean, Allocates, StoresPointer, ReadsMap, CallsInterface, CallsClosure, Defers, Appends, Locks, CallsAssembly, Hidden, CallsThroughGate, CallsGo, CallsAddress, InGoFile, InlinesGoFile, InlinesOtherPackage}

var (
	numbers  [8]int
	pointer  *int
	table    map[int]int
	stringer fmt.Stringer
	closure  func()
	slice    []int
	mutex    sync.Mutex
	address  uintptr
)

func Clean(i int)         { numbers[i] = 100 / i }
func Allocates(n int)     { numbers[0] = make([]int, n)[n/2] }
func StoresPointer(i int) { pointer = &numbers[i] }
func ReadsMap(i int)      { numbers[0] = table[i] }
func CallsInterface(int)  { numbers[0] = len(stringer.String()) }
func CallsClosure(int)    { closure() }
func Defers(i int)        { defer Clean(i) }
func Appends(i int)       { numbers[0] = len(append(slice, i)) }
func Locks(int)           { mutex.Lock() }
func CallsAssembly(int)   { numbers[0] = unix.Gettid() }

func CallsThroughGate(i int) { numbers[0] = int(ccall.Call(address, uintptr(i))) }

// CallsGo allocates and words an error, both behind the gate to ordinary Go.
func CallsGo(i int) {
	err := gocall.Do(func() error {
		slice = make([]int, i)
		return nil
	})
	if err == nil && gocall.Errorf(fault.Arg, "%s is %d", [...]string{"this", "that"}[i&1], i+1000) != nil {
		numbers[0]++
	}
}

// CallsAddress jumps to an address in the same way as the gate, without being the gate.
func CallsAddress(int) {
	f := unsafe.Pointer(&address)
	(*(*func())(unsafe.Pointer(&f)))()
}

func InlinesGoFile(i int) { InGoFile(i) }

func InlinesOtherPackage(int) { numbers[0] = comm.Size() }

var comm core.Comm

func Hidden(i int) {
	if i == 12345 {
		deeper(i)
	}
}

//go:noinline
func deeper(i int) { StoresPointer(i) }
