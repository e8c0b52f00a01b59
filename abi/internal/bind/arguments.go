package bind

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// arg is an argument on its way to a binding. A decoder that finds it bad fails
// the call and gives zero. So does one that finds it ignored, without failing.
type arg struct {
	word    int
	name    string
	ignored bool
}

func (c *call) arg(i int, name string) arg { return arg{word: c.Args[i], name: name} }

// when marks an argument that the standard lets a program fill with rubbish unless it is significant.
func (a arg) when(significant bool) arg {
	a.ignored = !significant
	return a
}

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

// array reports whether there are n > 0 elements to be reached at a.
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

// view returns the caller's own array.
func view[T any](c *call, a arg, n int) []T {
	if !c.array(a, n) {
		return nil
	}
	return declared[T](read, uintptr(a.word), n)
}

// declared returns the program's array at addr, once a memory checker has seen it.
func declared[T any](u use, addr uintptr, n int) []T {
	var element T
	declare(u, addr, n*int(unsafe.Sizeof(element)))
	return unsafe.Slice(raw.At[T](addr), n)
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
	switch addr := c.pointer(a); {
	case addr == 0:
	case size == 8:
		a.word = declared[int](read, addr, 1)[0]
	default:
		a.word = int(declared[int32](read, addr, 1)[0])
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

// objects decodes an array of ints.
func objects[T any](c *call, a arg, n int, decode func(arg) T) []T {
	return convert(view[int32](c, a, n), func(h int32) T { return decode(arg{word: int(h), name: a.name}) })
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
	text := unix.BytePtrToString(raw.At[byte](c.pointer(a)))
	declare(read, uintptr(a.word), len(text)+1)
	return text
}

// statuses returns nil for MPI_STATUS_IGNORE and MPI_STATUSES_IGNORE.
func (c *call) statuses(a arg, n int) []handle.Status {
	return view[handle.Status](c, a.when(a.word != handle.MPI_STATUS_IGNORE), n)
}

// givenStatuses decodes statuses that the call reads.
func (c *call) givenStatuses(a arg, n int) []handle.Status {
	if a.word == handle.MPI_STATUS_IGNORE {
		c.fail(fault.Arg, "%s is MPI_STATUS_IGNORE, which holds nothing", a.name)
	}
	return c.statuses(a, n)
}

func store(a arg, size, n int) { storeAt(uintptr(a.word), size, n) }

func storeAt(addr uintptr, size, n int) {
	declare(written, addr, size)
	handle.Store(addr, size, n)
}

// storeAll stores as many of the numbers as there is room for.
func (c *call) storeAll(a arg, room, size int, numbers []int) {
	if n := min(room, len(numbers)); c.array(a, n) {
		declare(written, uintptr(a.word), n*size)
		for i := range n {
			handle.Store(uintptr(a.word+i*size), size, numbers[i])
		}
	}
}

// storeText writes as much of text as fits in room bytes with its terminator.
func storeText(a arg, room int, text string) {
	to := declared[byte](written, uintptr(a.word), min(room, len(text)+1))
	to[copy(to[:len(to)-1], text)] = 0
}

// counted returns a binding's string result, cut to fit, and its length.
func counted(text string, room int) (string, int, error) {
	text = text[:min(len(text), room-1)]
	return text, len(text), nil
}

func truth(b bool) int {
	if b {
		return 1
	}
	return 0
}
