// Package planted breaks the dialect in one way in each function but Clean.
package planted

import (
	"fmt"
	"sync"

	"golang.org/x/sys/unix"
)

var All = []func(int){Clean, Allocates, StoresPointer, ReadsMap, CallsInterface, CallsClosure, Defers, Appends, Locks, CallsAssembly, Hidden}

var (
	numbers  [8]int
	pointer  *int
	table    map[int]int
	stringer fmt.Stringer
	closure  func()
	slice    []int
	mutex    sync.Mutex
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

func Hidden(i int) {
	if i == 12345 {
		deeper(i)
	}
}

//go:noinline
func deeper(i int) { StoresPointer(i) }
