package measure

import (
	"slices"
	"unsafe"
)

// A pattern describes the contents of an item. A buffer is a sequence of items, such as one for each rank.
// Element k of an item is
//
//	base + terms*round     where k starts a cache line: these change with every call
//	base + terms*noise(k)  elsewhere
//
// A rank sends items of one term. A sum of such items has the same form, so
// the result of a reduction is known without doing it.
type pattern struct{ base, terms int64 }

const lineBytes = 64

// noise returns 32 bits, so that sums of them are exact in a float64.
func noise(k int) int64 {
	x := uint64(k+1) * 0x9e3779b97f4a7c15
	return int64((x ^ x>>29) * 0xbf58476d1ce4e5b9 >> 32)
}

// sent returns the pattern of one of a rank's items.
func sent(rank, item int) pattern { return pattern{noise(-2 - rank<<24 - item), 1} }

// summed returns the pattern of the sum of an item over ranks 0 to ranks-1.
func summed(ranks, item int) (p pattern) {
	for rank := range ranks {
		p = pattern{p.base + sent(rank, item).base, p.terms + 1}
	}
	return p
}

// items is a buffer of any element type.
type items interface {
	fill()                       // writes the elements that are the same in every call
	stamp(round int64)           // writes each cache line, as a real sender would; an unchanged buffer favours single-copy paths
	checkStamp(round int64) bool // checks what stamp wrote
	checkFill() bool             // checks what fill wrote
}

type itemsOf[T uint8 | int64 | float64] struct {
	data     []T
	patterns []pattern
	count    int   // elements in an item
	line     int   // elements in a cache line, a power of two
	spread   int64 // an odd factor that makes all of an element's bytes vary
}

func newItems[T uint8 | int64 | float64](memory []byte, patterns []pattern, itemBytes int, spread int64) items {
	width := int(unsafe.Sizeof(T(0)))
	data := unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(memory))), len(memory)/width)
	return &itemsOf[T]{data, patterns, itemBytes / width, lineBytes / width, spread}
}

func (b *itemsOf[T]) item(i int) []T { return b.data[i*b.count:][:b.count] }

func (b *itemsOf[T]) value(p pattern, n int64) T { return T((p.base + p.terms*n) * b.spread) }

func (b *itemsOf[T]) fill() {
	for i, p := range b.patterns {
		item := b.item(i)
		for k := range item {
			item[k] = b.value(p, noise(k))
		}
	}
}

func (b *itemsOf[T]) stamp(round int64) {
	for i, p := range b.patterns {
		item, value := b.item(i), b.value(p, round)
		for k, line := 0, b.line; k < len(item); k += line {
			item[k] = value
		}
	}
}

func (b *itemsOf[T]) checkStamp(round int64) bool {
	for i, p := range b.patterns {
		item, want := b.item(i), b.value(p, round)
		for k, line := 0, b.line; k < len(item); k += line {
			if item[k] != want {
				return false
			}
		}
	}
	return true
}

func (b *itemsOf[T]) checkFill() bool {
	for i, p := range b.patterns {
		for k, got := range b.item(i) {
			if k&(b.line-1) != 0 && got != b.value(p, noise(k)) {
				return false
			}
		}
	}
	return true
}

// untouched reports whether memory is all zeros.
func untouched(memory []byte) bool { return slices.Max(memory) == 0 }
