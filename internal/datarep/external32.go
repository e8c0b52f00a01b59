// Package datarep implements MPI's data representations. external32.go converts data to and from
// the standard's portable representation, which is big-endian with fixed sizes. layout.go works
// out where a datatype's data lies in a file of any representation.
package datarep

import (
	"encoding/binary"
	"slices"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
)

// scalar is one number in a type's packed stream. A complex value or a pair has two.
type scalar struct {
	size, external int
	signed, x87    bool
	name           string // the name of its datatype
}

// scalarsOf returns the scalars of a predefined type.
func scalarsOf(t *datatype.Type) []scalar {
	first := scalar{name: t.Name(), signed: t != datatype.UnsignedLong && t != datatype.WChar}
	kind := t.Kind()
	first.x87 = kind == datatype.KindFloat80 || kind == datatype.KindComplexFloat80 || kind == datatype.KindFloat80Int32
	first.size, _ = t.Bytes(1) // the whole type, or the value of a pair
	if t.Class() == datatype.ClassComplex {
		first.size /= 2
	}
	first.external = first.size - (t.Size() - t.ExternalSize())
	switch rest := t.Size() - first.size; {
	case t.Class() == datatype.ClassComplex:
		return []scalar{first, first}
	case rest > 0:
		return []scalar{first, {size: rest, external: rest}}
	}
	return []scalar{first}
}

// eachScalar calls convert with the native and external bytes of each scalar in count elements of t.
func eachScalar(t *datatype.Type, count int, packed, external []byte, convert func(n scalar, packed, external []byte)) {
	t.Basics(count, func(basic *datatype.Type, count int) {
		scalars := scalarsOf(basic)
		for range count {
			for _, n := range scalars {
				convert(n, packed[:n.size], external[:n.external])
				packed, external = packed[n.size:], external[n.external:]
			}
		}
	})
}

// fits reports whether the integer in packed can be stored in its shorter external form.
func (n scalar) fits(packed []byte) bool {
	var extension byte
	if n.signed && packed[n.external-1] >= 0x80 {
		extension = 0xff
	}
	return !slices.ContainsFunc(packed[n.external:], func(b byte) bool { return b != extension })
}

// tooLarge returns the error for an integer that does not fit.
func (n scalar) tooLarge(packed []byte) error {
	var word [8]byte
	copy(word[:], packed)
	bits := binary.LittleEndian.Uint64(word[:])
	var value any = bits
	if n.signed {
		value = int64(bits)
	}
	return fault.New(fault.Conversion, "the value %d does not fit the %d bytes that %s has in external32", value, n.external, n.name)
}

// ToExternal32 converts the packed stream of count elements of t to external32.
// It fails if an integer does not fit its external size.
func ToExternal32(t *datatype.Type, external, packed []byte, count int) (err error) {
	eachScalar(t, count, packed, external, func(n scalar, packed, external []byte) {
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

// FromExternal32 is the inverse of ToExternal32. It truncates a fraction that is too long.
func FromExternal32(t *datatype.Type, packed, external []byte, count int) {
	eachScalar(t, count, packed, external, func(n scalar, packed, external []byte) {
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
