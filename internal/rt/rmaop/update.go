package rmaop

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
)

// Update is an RMA operation on contiguous bytes. A put is Replace, a get is NoOp with
// a Result, and fetch-and-add is AddInteger with a Result.
type Update struct {
	Code    Code          // at most CompareAndSwap
	Kernel  reduce.Kernel // for Combine
	Distant bool          // the result is for a distant core, and so is to bypass the cache
	Size    int
	Data    uintptr // the origin's packed bytes
	Compare uintptr // for CompareAndSwap
	Result  uintptr // gets the target's old bytes, unless it is 0; it must not overlap Data or Compare
	Spare   uintptr // reduce.SpareSize bytes of scratch memory, for a Kernel that is Split
}

// Apply applies the update to the bytes at target, and reports whether it wrote to them.
// It is atomic only if the caller holds the part's mutex.
func (u *Update) Apply(target uintptr) (wrote bool) {
	if u.Code == AddInteger {
		switch u.Size {
		case 8:
			FetchAndAdd[uint64](target, u.Data, u.Result)
		case 4:
			FetchAndAdd[uint32](target, u.Data, u.Result)
		case 2:
			FetchAndAdd[uint16](target, u.Data, u.Result)
		case 1:
			FetchAndAdd[uint8](target, u.Data, u.Result)
		}
		return true
	}
	if u.Distant {
		CopyToDistant(u.Result, target, u.Size)
	} else if u.Result != 0 {
		move(u.Result, target, u.Size)
	}
	switch {
	case u.Code == Combine:
		traps := cpu.MaskTraps() // the front leaves them on in most direct calls
		u.Kernel.ApplyPacked(target, u.Data, u.Size, u.Spare)
		cpu.RestoreTraps(traps)
	case u.Code == Replace, u.Code == CompareAndSwap && equal(target, u.Compare, u.Size):
		move(target, u.Data, u.Size)
	default:
		return false
	}
	return true
}

// CopyToDistant copies n bytes to the start of a cache line, for a core that gets them sooner from memory than from this core's cache.
func CopyToDistant(dst, src uintptr, n int) {
	cpu.CopyNonTemporal(dst, src, n)
	cpu.FenceNonTemporal()
}

func move(dst, src uintptr, n int) {
	if n < cpu.LongCopy {
		raw.CopyShort(dst, src, n)
	} else {
		cpu.Copy(dst, src, n)
	}
}

// FetchAndAdd adds the integer at term to the one at target, and stores the old value at result, unless that is 0.
// It does without raw.At, with which it would be too costly to inline.
//
//go:nocheckptr
func FetchAndAdd[T uint8 | uint16 | uint32 | uint64](target, term, result uintptr) {
	old := *(*T)(unsafe.Add(nil, target))
	*(*T)(unsafe.Add(nil, target)) = old + *(*T)(unsafe.Add(nil, term))
	if result != 0 {
		*(*T)(unsafe.Add(nil, result)) = old
	}
}

// ForOp returns the code and the kernel that accumulate size bytes of a predefined type with op.
// defined is false if op is not defined on the type.
func ForOp(op reduce.Op, t *datatype.Type, size int) (code Code, kernel reduce.Kernel, defined bool) {
	kernel = reduce.For(op, t)
	switch {
	case op == reduce.NoOp:
		return NoOp, 0, true
	case op == reduce.Replace:
		return Replace, 0, true
	case op == reduce.Sum && t.Kind() <= datatype.KindUint64 && size == t.Size() && size <= 8:
		return AddInteger, 0, kernel != 0
	}
	return Combine, kernel, kernel != 0
}

// CanCompare reports whether MPI_Compare_and_swap is defined on a type.
func CanCompare(t *datatype.Type) bool {
	const classes = 1<<datatype.ClassCInteger | 1<<datatype.ClassFortranInteger | 1<<datatype.ClassMultiLanguage |
		1<<datatype.ClassLogical | 1<<datatype.ClassByte
	return uint(classes)>>t.Class()&1 != 0 && t.Predefined()
}

func equal(a, b uintptr, n int) bool {
	for i := range uintptr(n) {
		if *raw.At[byte](a + i) != *raw.At[byte](b + i) {
			return false
		}
	}
	return true
}
