// Package raw reaches memory by address. Addresses are plain integers, so that
// restricted Go can store them without a write barrier. Whoever
// makes an address keeps its memory alive and in place.
package raw

import "unsafe"

// At returns the T at addr, or nil for 0. The compiler takes the result of
// unsafe.Add to be non-nil, and would drop a caller's test for that.
//
//go:nocheckptr
func At[T any](addr uintptr) *T { return *(**T)(unsafe.Pointer(&addr)) }

// Addr returns the address of *p, which must not be on a goroutine's stack.
func Addr[T any](p *T) uintptr { return uintptr(unsafe.Pointer(p)) }

// Index returns element i of the array of T at addr.
//
//go:nocheckptr
func Index[T any](addr uintptr, i int) *T {
	var t T
	return (*T)(unsafe.Add(nil, addr+uintptr(i)*unsafe.Sizeof(t)))
}

// Bytes returns the n bytes at addr.
//
//go:nocheckptr
func Bytes(addr uintptr, n int) []byte { return (*[1 << 47]byte)(unsafe.Add(nil, addr))[:n:n] }

// Copy copies n bytes. The two ranges may overlap.
func Copy(dst, src uintptr, n int) {
	if n > 0 {
		copy(Bytes(dst, n), Bytes(src, n))
	}
}

// CopyShort is Copy, without a call for one 4- or 8-byte word.
//
//go:nocheckptr
func CopyShort(dst, src uintptr, n int) {
	to, from := unsafe.Add(nil, dst), unsafe.Add(nil, src)
	switch n {
	case 8:
		*(*uint64)(to) = *(*uint64)(from)
	case 4:
		*(*uint32)(to) = *(*uint32)(from)
	default:
		copy((*[1 << 47]byte)(to)[:n], (*[1 << 47]byte)(from)[:n])
	}
}

// Ref is a pointer that the garbage collector does not see. Zero is nil.
type Ref[T any] uintptr

// RefTo returns a Ref to *p, which must not be on a goroutine's stack.
func RefTo[T any](p *T) Ref[T] { return Ref[T](unsafe.Pointer(p)) }

// Ptr returns the pointer that r holds.
//
//go:nocheckptr
func (r Ref[T]) Ptr() *T { return *(**T)(unsafe.Pointer(&r)) }

// HashFactor is 2⁶⁴ over the golden ratio. The high bits of a key times it are a Fibonacci hash.
const HashFactor = 0x9e3779b97f4a7c15
