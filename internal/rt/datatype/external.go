package datatype

import (
	"encoding/binary"
	"slices"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// The standard's external32 representation is big-endian, with fixed sizes.

// number is one scalar in a type's packed stream. A complex value, or a pair, has two.
type number struct {
	size, external int
	signed, x87    bool
	name           string // of its type
}

// numbers returns those of a predefined type.
func (t *Type) numbers() []number {
	first := number{name: t.name, size: t.Size(), signed: t != UnsignedLong && t != WChar}
	first.x87 = t.kind == KindFloat80 || t.kind == KindComplexFloat80 || t.kind == KindFloat80Int32
	switch t.class {
	case ClassComplex:
		first.size /= 2
	case ClassPair:
		first.size = t.valueSize
	}
	first.external = first.size - (t.Size() - t.ExternalSize())
	switch rest := t.Size() - first.size; {
	case t.class == ClassComplex:
		return []number{first, first}
	case rest > 0:
		return []number{first, {size: rest, external: rest}}
	}
	return []number{first}
}

// ExternalSize returns the bytes that one element takes in external32.
func (t *Type) ExternalSize() int {
	switch t {
	case Long, UnsignedLong, LongInt:
		return t.Size() - 4
	case WChar:
		return 2
	}
	if t.Predefined() {
		return t.Size()
	}
	return t.external
}

func (t *Type) eachNumber(count int, packed, external []byte, convert func(n number, packed, external []byte)) {
	t.Basics(count, func(basic *Type, count int) {
		numbers := basic.numbers()
		for range count {
			for _, n := range numbers {
				convert(n, packed[:n.size], external[:n.external])
				packed, external = packed[n.size:], external[n.external:]
			}
		}
	})
}

// fits reports whether the integer in packed, whose external form is shorter, can be stored in that.
func (n number) fits(packed []byte) bool {
	var extension byte
	if n.signed && packed[n.external-1] >= 0x80 {
		extension = 0xff
	}
	return !slices.ContainsFunc(packed[n.external:], func(b byte) bool { return b != extension })
}

// tooLarge returns the error for an integer that does not fit.
func (n number) tooLarge(packed []byte) error {
	var word [8]byte
	copy(word[:], packed)
	bits := binary.LittleEndian.Uint64(word[:])
	var value any = bits
	if n.signed {
		value = int64(bits)
	}
	return fault.New(fault.Conversion, "the value %d does not fit the %d bytes that %s has in external32", value, n.external, n.name)
}

// ToExternal converts the packed stream of count elements. It fails if an integer does not fit its external size.
func (t *Type) ToExternal(external, packed []byte, count int) (err error) {
	t.eachNumber(count, packed, external, func(n number, packed, external []byte) {
		if n.external < n.size && err == nil && !n.fits(packed) {
			err = n.tooLarge(packed)
		}
		copy(external, packed)
		if n.x87 { // binary128 has the same exponent, and no explicit leading bit
			fraction := binary.LittleEndian.Uint64(packed) << 1
			clear(external)
			binary.LittleEndian.PutUint64(external[6:], fraction)
			copy(external[14:], packed[8:10])
		}
		slices.Reverse(external)
	})
	return err
}

// FromExternal is the inverse of ToExternal. It cuts a fraction that is too long.
func (t *Type) FromExternal(packed, external []byte, count int) {
	t.eachNumber(count, packed, external, func(n number, packed, external []byte) {
		clear(packed)
		if n.x87 {
			fraction, top := binary.BigEndian.Uint64(external[2:])>>1, binary.BigEndian.Uint16(external)
			if top<<1 != 0 {
				fraction |= 1 << 63
			}
			binary.LittleEndian.PutUint64(packed, fraction)
			binary.LittleEndian.PutUint16(packed[8:], top)
			return
		}
		slices.Reverse(packed[:copy(packed, external)])
		for i := n.external; i < n.size && n.signed && external[0] >= 0x80; i++ {
			packed[i] = 0xff
		}
	})
}
