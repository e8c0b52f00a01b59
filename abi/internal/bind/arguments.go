package bind

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/abi/internal/direct"
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/fault"
)

// arg is an argument that has not yet been decoded. A decoder that finds it invalid fails the call and returns a zero
// value. A decoder that finds it ignored returns a zero value too, but does not fail the call.
type arg struct {
	word    int
	name    string
	ignored bool
}

func (c *call) arg(i int, name string) arg { return arg{word: c.Args[i], name: name} }

// when marks the argument as ignored unless it is significant. The standard lets an insignificant one hold anything.
func (a arg) when(significant bool) arg {
	a.ignored = !significant
	return a
}

// unless marks the argument as ignored if it has this value.
func (a arg) unless(null int) arg { return a.when(!a.ignored && a.word != null) }

// fail records an error, unless there is one already.
func (c *call) fail(class fault.Class, format string, args ...any) {
	if c.err == nil {
		c.err = fault.New(class, format, args...)
	}
}

func (c *call) pointer(a arg) uintptr {
	if a.word == 0 {
		c.fail(fault.Arg, "%s is a null pointer", a.name)
	}
	return uintptr(a.word)
}

// array reports whether a points to n > 0 elements. It fails the call if a is a null pointer instead.
func (c *call) array(a arg, n int) bool { return !a.ignored && n > 0 && c.pointer(a) != 0 }

// length decodes the number of elements in the call's arrays.
func (c *call) length(a arg) int {
	if a.ignored {
		return 0
	} else if a.word < 0 {
		c.fail(fault.Count, "%s is %d, which is negative", a.name, a.word)
		return 0
	}
	return a.word
}

// view returns the program's array, without copying it.
func view[T any](c *call, a arg, n int) []T {
	if !c.array(a, n) {
		return nil
	}
	return program.Array[T](program.Read, uintptr(a.word), n)
}

// first returns the address of a single value that was decoded as an array.
func first[T any](array []T) *T { return unsafe.SliceData(array) }

// single is the inverse of first.
func single[T any](p *T) []T {
	if p == nil {
		return nil
	}
	return unsafe.Slice(p, 1)
}

// load returns the integer of 4 or 8 bytes that a points at.
func (c *call) load(a arg, size int) arg {
	if addr := c.pointer(a); addr != 0 {
		a.word = program.Load(addr, size)
	}
	return a
}

// numbers copies an array of integers of 4 or 8 bytes.
func (c *call) numbers(a arg, n, size int) []int {
	if size == 8 {
		return append([]int(nil), view[int](c, a, n)...)
	}
	return convert(view[int32](c, a, n), func(n int32) int { return int(n) })
}

// decodeInts decodes each element of an array of ints.
func decodeInts[T any](c *call, a arg, n int, decode func(arg) T) []T {
	return convert(view[int32](c, a, n), func(h int32) T { return decode(arg{word: int(h), name: a.name}) })
}

// decodeHandles decodes each element of an array of handles. The fronts pass these unconverted.
func decodeHandles[T any](c *call, a arg, n int, decode func(arg) T) []T {
	if !program.Converts() {
		return decodeInts(c, a, n, decode)
	}
	return convert(view[int](c, a, n), func(word int) T {
		return decode(arg{word: handle.FromPointer(word).Word(), name: a.name})
	})
}

func convert[From, To any](from []From, f func(From) To) []To {
	to := make([]To, len(from))
	for i := range from {
		to[i] = f(from[i])
	}
	return to
}

func (c *call) flag(a arg) bool { return a.word != 0 }

func (c *call) text(a arg) string {
	if a.ignored {
		return ""
	}
	return program.LoadString(c.pointer(a))
}

// statuses returns nil for MPI_STATUS_IGNORE and MPI_STATUSES_IGNORE.
func (c *call) statuses(a arg, n int) []handle.Status {
	return view[handle.Status](c, a.when(a.word != handle.MPI_STATUS_IGNORE), n)
}

// inputStatuses decodes statuses that the call reads.
func (c *call) inputStatuses(a arg, n int) []handle.Status {
	if a.word == handle.MPI_STATUS_IGNORE {
		c.fail(fault.Arg, "%s is MPI_STATUS_IGNORE, which holds nothing", a.name)
	}
	return c.statuses(a, n)
}

func store(a arg, size, n int) { program.Store(uintptr(a.word), size, n) }

func (c *call) output(a arg, capacity int) direct.Output {
	return direct.Output{Addr: uintptr(a.word), Capacity: capacity, Name: a.name}
}

func storeString(a arg, capacity int, text string) {
	program.StoreString(uintptr(a.word), capacity, text)
}

// storeAll stores as many of the numbers as fit in the program's array.
func (c *call) storeAll(a arg, capacity, size int, numbers []int) {
	numbers = numbers[:max(0, min(capacity, len(numbers)))]
	if c.array(a, len(numbers)) {
		program.Store(uintptr(a.word), size, numbers...)
	}
}

// counted returns a string result, truncated to fit, and its length.
func counted(text string, capacity int) (string, int, error) {
	text = text[:min(len(text), capacity-1)]
	return text, len(text), nil
}
