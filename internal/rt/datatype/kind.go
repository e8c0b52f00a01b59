package datatype

// Kind is the machine representation of a predefined type.
type Kind uint8

// The kinds. Float80 is the x87 format padded to 16 bytes; the other floats are
// IEEE 754's. A complex kind is named after its parts, a pair after its value
// and its index.
const (
	KindNone Kind = iota
	KindInt8
	KindInt16
	KindInt32
	KindInt64
	KindInt128
	KindUint8
	KindUint16
	KindUint32
	KindUint64
	KindFloat16
	KindFloat32
	KindFloat64
	KindFloat80
	KindFloat128
	KindComplexFloat16
	KindComplexFloat32
	KindComplexFloat64
	KindComplexFloat80
	KindComplexFloat128
	KindInt16Int32
	KindInt32Int32
	KindInt64Int32
	KindFloat32Int32
	KindFloat64Int32
	KindFloat80Int32
	KindFloat128Int32
	KindFloat32Float32
	KindFloat64Float64
)

// Class is a group of types in the standard's table of permitted reductions.
type Class uint8

// The classes.
const (
	ClassNone Class = iota
	ClassCInteger
	ClassFortranInteger
	ClassMultiLanguage
	ClassFloat
	ClassLogical
	ClassComplex
	ClassByte
	ClassPair
)
