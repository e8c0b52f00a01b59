package datatype

import (
	"math"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// Elements returns how many basic elements lie in the first bytes of the packed
// stream of an array of t, and whether they use up those bytes. A pair has two.
func (t *Type) Elements(bytes int) (n int, whole bool) {
	used, n := t.prefix(bytes, math.MaxInt)
	return n, used == bytes
}

// Bytes is the inverse of Elements: it returns the packed size of the first n basic elements.
func (t *Type) Bytes(n int) (int, error) {
	if n < 0 {
		return 0, fault.New(fault.Count, "count %d is negative", n)
	}
	bytes, found := t.prefix(math.MaxInt, n)
	if found != n && t.Size() > 0 {
		return 0, fault.New(fault.ValueTooLarge, "%d elements exceed %d bytes", n, math.MaxInt)
	}
	return bytes, nil
}

// prefix measures the longest sequence of basic elements that starts an array of t and keeps within both limits.
func (t *Type) prefix(maxBytes, maxElements int) (bytes, elements int) {
	// take takes up to count of u, and reports whether all of them fitted.
	take := func(u *Type, count int) bool {
		if u.Size() == 0 {
			return true
		}
		n := min(count, (maxBytes-bytes)/u.Size(), (maxElements-elements)/u.elements)
		bytes += n * u.Size()
		elements += n * u.elements
		return n == count
	}
	for !take(t, math.MaxInt) {
		switch t.combiner {
		case CombinerNamed:
			if t.valueSize > 0 && t.valueSize <= maxBytes-bytes && elements < maxElements {
				return bytes + t.valueSize, elements + 1
			}
			return bytes, elements
		case CombinerStruct:
			lengths, i := t.args[1:], 0
			for take(t.types[i], lengths[i]) {
				i++
			}
			t = t.types[i]
		default:
			t = t.types[0]
		}
	}
	return bytes, elements
}
