package reduce

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

type (
	integer interface {
		int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
	}
	float  interface{ float32 | float64 }
	number interface{ integer | float }
)

// A tag encodes an Op as a type, whose size is the Op. The compiler makes a loop for each tag and
// keeps only that Op's branch. A func value would cost a call for every element, and restricted Go
// forbids it.
type tag interface {
	[Max]byte | [Min]byte | [Sum]byte | [Prod]byte | [Band]byte | [Bor]byte | [Bxor]byte
}

func integerLoop[O tag, T integer](dst, left, right uintptr, count int) {
	size := unsafe.Sizeof(T(0))
	i, end := uintptr(0), uintptr(count)*size
	for ; i+8*size <= end; i += 8 * size {
		d, a, b := raw.At[[8]T](dst+i), raw.At[[8]T](left+i), raw.At[[8]T](right+i)
		d[0] = combine[O](a[0], b[0])
		d[1] = combine[O](a[1], b[1])
		d[2] = combine[O](a[2], b[2])
		d[3] = combine[O](a[3], b[3])
		d[4] = combine[O](a[4], b[4])
		d[5] = combine[O](a[5], b[5])
		d[6] = combine[O](a[6], b[6])
		d[7] = combine[O](a[7], b[7])
	}
	for ; i < end; i += size {
		*raw.At[T](dst + i) = combine[O](*raw.At[T](left + i), *raw.At[T](right + i))
	}
}

func combine[O tag, T integer](a, b T) T {
	var o O
	switch Op(unsafe.Sizeof(o)) {
	case Sum:
		return a + b
	case Prod:
		return a * b
	case Max:
		return max(a, b)
	case Min:
		return min(a, b)
	case Band:
		return a & b
	case Bor:
		return a | b
	}
	return a ^ b
}

func integers[T integer](op Op, dst, left, right uintptr, count int) {
	switch op {
	case Band, Bor, Bxor:
		bitStrings(op, dst, left, right, count*int(unsafe.Sizeof(T(0))))
	case Land:
		logicLoop[[Band]byte, T](dst, left, right, count)
	case Lor:
		logicLoop[[Bor]byte, T](dst, left, right, count)
	case Lxor:
		logicLoop[[Bxor]byte, T](dst, left, right, count)
	case Sum:
		integerLoop[[Sum]byte, T](dst, left, right, count)
	case Prod:
		integerLoop[[Prod]byte, T](dst, left, right, count)
	case Max:
		integerLoop[[Max]byte, T](dst, left, right, count)
	case Min:
		integerLoop[[Min]byte, T](dst, left, right, count)
	}
}

// bitStrings applies a bitwise operation, for which the width of an element does not matter.
func bitStrings(op Op, dst, left, right uintptr, bytes int) {
	switch op {
	case Band:
		wordsThenBytes[[Band]byte](dst, left, right, bytes)
	case Bor:
		wordsThenBytes[[Bor]byte](dst, left, right, bytes)
	case Bxor:
		wordsThenBytes[[Bxor]byte](dst, left, right, bytes)
	}
}

func wordsThenBytes[O tag](dst, left, right uintptr, bytes int) {
	done := uintptr(bytes &^ 7)
	integerLoop[O, uint64](dst, left, right, bytes/8)
	integerLoop[O, uint8](dst+done, left+done, right+done, bytes&7)
}

// logicLoop applies a bitwise operation to truth values.
func logicLoop[O tag, T integer](dst, left, right uintptr, count int) {
	size := unsafe.Sizeof(T(0))
	for i, end := uintptr(0), uintptr(count)*size; i < end; i += size {
		*raw.At[T](dst + i) = T(combine[O](bit(*raw.At[T](left + i) != 0), bit(*raw.At[T](right + i) != 0)))
	}
}

func bit(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}

type pair[V, I number] struct {
	value V
	index I
}

func pairs[V, I number](op Op, dst, left, right uintptr, count int) {
	for i := range count {
		d, a, b := raw.Index[pair[V, I]](dst, i), raw.Index[pair[V, I]](left, i), raw.Index[pair[V, I]](right, i)
		x, y := a.value, b.value
		if op == Maxloc {
			x, y = y, x
		}
		if rightWins(x < y, y < x, isNaN(a.value), isNaN(b.value), b.index < a.index) {
			a = b
		}
		d.value, d.index = a.value, a.index
	}
}

func isNaN[T number](x T) bool { return x != x }

// rightWins decides Minloc and Maxloc: the better value wins, then a NaN, then the lower index.
func rightWins(leftBetter, rightBetter, leftNaN, rightNaN, rightLower bool) bool {
	if leftNaN != rightNaN {
		return rightNaN
	}
	return rightBetter || !leftBetter && rightLower
}
