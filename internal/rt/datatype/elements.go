package datatype

import (
	"math"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/gocall"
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
		return 0, gocall.Errorf(fault.Count, "count %d is negative", n)
	}
	bytes, found := t.prefix(math.MaxInt, n)
	if found != n && t.Size() > 0 {
		return 0, gocall.Errorf(fault.ValueTooLarge, "%d elements exceed %d bytes", n, math.MaxInt)
	}
	return bytes, nil
}

// prefix is a sequence of basic elements that starts an array of a datatype.
type prefix struct{ bytes, elements, maxBytes, maxElements int }

// take adds up to count of t, and reports whether all of them fitted.
func (p *prefix) take(t *Type, count int) bool {
	if t.Size() == 0 {
		return true
	}
	n := min(count, (p.maxBytes-p.bytes)/t.Size(), (p.maxElements-p.elements)/t.elements)
	p.bytes += n * t.Size()
	p.elements += n * t.elements
	return n == count
}

// prefix measures the longest prefix of an array of t that keeps within both limits.
func (t *Type) prefix(maxBytes, maxElements int) (bytes, elements int) {
	p := prefix{maxBytes: maxBytes, maxElements: maxElements}
	for !p.take(t, math.MaxInt) {
		switch t.combiner {
		case CombinerNamed:
			if t.valueSize > 0 && t.valueSize <= maxBytes-p.bytes && p.elements < maxElements {
				return p.bytes + t.valueSize, p.elements + 1
			}
			return p.bytes, p.elements
		case CombinerStruct:
			lengths, i := t.args[1:], 0
			for p.take(t.types[i], lengths[i]) {
				i++
			}
			t = t.types[i]
		default:
			t = t.types[0]
		}
	}
	return p.bytes, p.elements
}
