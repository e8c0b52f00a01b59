package direct

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/group"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// These are the decoders that package api's kinds name. Each accepts what package bind's of the same name does,
// but only marks the call if its argument is invalid. They are written so that the compiler inlines them.

// arg is an argument that has not yet been decoded. If it is ignored, a decoder returns a zero value.
type arg struct {
	word    int
	ignored bool
}

func (c *Call) arg(i int) arg { return arg{word: c.Args[i]} }

// when marks the argument as ignored unless it is significant.
func (a arg) when(significant bool) arg { return arg{a.word, !significant} }

// unless marks the argument as ignored if it has this value.
func (a arg) unless(null int) arg { return arg{a.word, a.ignored || a.word == null} }

// of prepares the datatype argument of a message of count elements. An empty message needs no datatype.
func (a arg) of(count int) arg {
	if count == 0 && a.word == handle.MPI_DATATYPE_NULL {
		a.word = handle.MPI_BYTE
	}
	return a
}

func (c *Call) pointer(a arg) uintptr {
	if a.word == 0 {
		c.Code = 1
	}
	return uintptr(a.word)
}

// load returns the integer of 4 or 8 bytes that a points at.
func (c *Call) load(a arg, size int) arg {
	switch {
	case a.word == 0:
		c.Code = 1
	case size == 8:
		a.word = *raw.At[int](uintptr(a.word))
	default:
		a.word = int(*raw.At[int32](uintptr(a.word)))
	}
	return a
}

func (c *Call) flag(a arg) bool { return a.word != 0 }

func (c *Call) length(a arg) int {
	if a.word < 0 {
		c.Code = 1
		return 0
	}
	return a.word
}

// view returns the program's array, without copying it.
//
//go:nocheckptr
func view[T any](c *Call, a arg, n int) []T {
	if a.ignored {
		return nil
	} else if a.word == 0 && n > 0 {
		c.Code = 1
	}
	return (*[1 << 40]T)(unsafe.Add(nil, a.word))[:n:n]
}

// first returns the address of a single value that was decoded as an array.
func first[T any](array []T) *T { return unsafe.SliceData(array) }

// info returns nil for MPI_INFO_NULL. It refuses MPI_INFO_ENV, which is in no table.
func (c *Call) info(a arg) *handle.Info {
	return found(c, a.unless(handle.MPI_INFO_NULL), handle.Infos.Lookup(a.handle()))
}

// weights returns nil for MPI_UNWEIGHTED.
func (c *Call) weights(a arg, n int) []int32 {
	if n > 0 && uintptr(a.word) == program.Front.WeightsEmpty {
		c.Code = 1
	}
	return view[int32](c, a.unless(int(program.Front.Unweighted)), n)
}

// statuses returns nil for MPI_STATUS_IGNORE and MPI_STATUSES_IGNORE.
func (c *Call) statuses(a arg, n int) []handle.Status {
	return view[handle.Status](c, arg{a.word, a.word == handle.MPI_STATUS_IGNORE}, n)
}

func (c *Call) inputStatuses(a arg, n int) []handle.Status {
	if a.word == handle.MPI_STATUS_IGNORE {
		c.Code = 1
	}
	return view[handle.Status](c, a, n)
}

func (a arg) handle() handle.Handle { return handle.Handle(a.word) }

// found decodes a handle, given what its table has for it. With the lookup, it would be too long to inline.
func found[T any](c *Call, a arg, object *T) *T {
	if a.ignored {
		return nil
	} else if object == nil {
		c.Code = 1
	}
	return object
}

// committed is found for a datatype that must be committed.
func committed(c *Call, a arg, t *handle.Datatype) *handle.Datatype {
	if a.ignored {
		return nil
	} else if t == nil || !t.Committed.Load() {
		c.Code = 1
	}
	return t
}

func groupOf(g *handle.Group) *group.Group {
	if g == nil {
		return nil
	}
	return g.Group
}

func (c *Call) atRoot(comm *handle.Comm, root int) bool {
	return comm != nil && (comm.IsInter && root == handle.MPI_ROOT || !comm.IsInter && root == comm.Rank)
}

func store(a arg, size, n int) { handle.Store(uintptr(a.word), size, n) }

// storeString stores a text that fits, with its terminator.
func storeString(a arg, _ int, text string) {
	to := raw.Bytes(uintptr(a.word), len(text)+1)
	to[copy(to, text)] = 0
}

// region returns a buffer argument. Its Type is nil if the datatype was ignored.
func region(addr uintptr, count int, t *handle.Datatype) buffer.Region {
	if t == nil {
		return buffer.Region{Addr: addr, Count: count}
	}
	return buffer.Region{Addr: addr, Count: count, Type: t.Type}
}

// isAddress reports whether a buffer argument is neither null nor a constant such as MPI_IN_PLACE.
func isAddress(addr uintptr) bool { return int(addr) > 0 }

// isSmall reports whether a count is not negative, and cannot overflow when multiplied by a predefined type's size.
func isSmall(count int) bool { return uint(count) < 1<<32 }
