package datatype

// Types of every language.
var (
	Byte   = basic("MPI_BYTE", KindUint8, ClassByte, 1, 1)
	Packed = basic("MPI_PACKED", KindNone, ClassNone, 1, 1)
	Aint   = basic("MPI_AINT", KindInt64, ClassMultiLanguage, 8, 8)
	Offset = basic("MPI_OFFSET", KindInt64, ClassMultiLanguage, 8, 8)
	Count  = basic("MPI_COUNT", KindInt64, ClassMultiLanguage, 8, 8)
)

// Types of C and C++.
var (
	Char                 = basic("MPI_CHAR", kindChar, ClassCInteger, 1, 1) // MPICH reduces it, beyond the standard
	WChar                = basic("MPI_WCHAR", KindNone, ClassNone, 4, 4)
	SignedChar           = basic("MPI_SIGNED_CHAR", KindInt8, ClassCInteger, 1, 1)
	UnsignedChar         = basic("MPI_UNSIGNED_CHAR", KindUint8, ClassCInteger, 1, 1)
	Short                = basic("MPI_SHORT", KindInt16, ClassCInteger, 2, 2)
	UnsignedShort        = basic("MPI_UNSIGNED_SHORT", KindUint16, ClassCInteger, 2, 2)
	Int                  = basic("MPI_INT", KindInt32, ClassCInteger, 4, 4)
	Unsigned             = basic("MPI_UNSIGNED", KindUint32, ClassCInteger, 4, 4)
	Long                 = basic("MPI_LONG", KindInt64, ClassCInteger, 8, 8)
	UnsignedLong         = basic("MPI_UNSIGNED_LONG", KindUint64, ClassCInteger, 8, 8)
	LongLong             = basic("MPI_LONG_LONG_INT", KindInt64, ClassCInteger, 8, 8)
	UnsignedLongLong     = basic("MPI_UNSIGNED_LONG_LONG", KindUint64, ClassCInteger, 8, 8)
	Int8                 = basic("MPI_INT8_T", KindInt8, ClassCInteger, 1, 1)
	Int16                = basic("MPI_INT16_T", KindInt16, ClassCInteger, 2, 2)
	Int32                = basic("MPI_INT32_T", KindInt32, ClassCInteger, 4, 4)
	Int64                = basic("MPI_INT64_T", KindInt64, ClassCInteger, 8, 8)
	Uint8                = basic("MPI_UINT8_T", KindUint8, ClassCInteger, 1, 1)
	Uint16               = basic("MPI_UINT16_T", KindUint16, ClassCInteger, 2, 2)
	Uint32               = basic("MPI_UINT32_T", KindUint32, ClassCInteger, 4, 4)
	Uint64               = basic("MPI_UINT64_T", KindUint64, ClassCInteger, 8, 8)
	Float                = basic("MPI_FLOAT", KindFloat32, ClassFloat, 4, 4)
	Double               = basic("MPI_DOUBLE", KindFloat64, ClassFloat, 8, 8)
	LongDouble           = basic("MPI_LONG_DOUBLE", kindLongDouble, ClassFloat, 16, 16)
	CBool                = basic("MPI_C_BOOL", KindUint8, ClassLogical, 1, 1)
	CFloatComplex        = basic("MPI_C_COMPLEX", KindComplexFloat32, ClassComplex, 8, 4)
	CDoubleComplex       = basic("MPI_C_DOUBLE_COMPLEX", KindComplexFloat64, ClassComplex, 16, 8)
	CLongDoubleComplex   = basic("MPI_C_LONG_DOUBLE_COMPLEX", kindLongDoubleComplex, ClassComplex, 32, 16)
	CxxBool              = basic("MPI_CXX_BOOL", KindUint8, ClassLogical, 1, 1)
	CxxFloatComplex      = basic("MPI_CXX_FLOAT_COMPLEX", KindComplexFloat32, ClassComplex, 8, 4)
	CxxDoubleComplex     = basic("MPI_CXX_DOUBLE_COMPLEX", KindComplexFloat64, ClassComplex, 16, 8)
	CxxLongDoubleComplex = basic("MPI_CXX_LONG_DOUBLE_COMPLEX", kindLongDoubleComplex, ClassComplex, 32, 16)
)

// MPICH's own, which programs built for it use. Bfloat16 can be moved but not reduced.
var (
	XCFloat16 = basic("MPIX_C_FLOAT16", KindFloat16, ClassFloat, 2, 2)
	XBfloat16 = basic("MPIX_BFLOAT16", KindNone, ClassNone, 2, 2)
)

// Types of Fortran, with gfortran's default sizes.
var (
	Character       = basic("MPI_CHARACTER", KindNone, ClassNone, 1, 1)
	Integer         = basic("MPI_INTEGER", KindInt32, ClassFortranInteger, 4, 4)
	Real            = basic("MPI_REAL", KindFloat32, ClassFloat, 4, 4)
	DoublePrecision = basic("MPI_DOUBLE_PRECISION", KindFloat64, ClassFloat, 8, 8)
	Complex         = basic("MPI_COMPLEX", KindComplexFloat32, ClassComplex, 8, 4)
	DoubleComplex   = basic("MPI_DOUBLE_COMPLEX", KindComplexFloat64, ClassComplex, 16, 8)
	Logical         = basic("MPI_LOGICAL", KindInt32, ClassLogical, 4, 4)
	Integer1        = basic("MPI_INTEGER1", KindInt8, ClassFortranInteger, 1, 1)
	Integer2        = basic("MPI_INTEGER2", KindInt16, ClassFortranInteger, 2, 2)
	Integer4        = basic("MPI_INTEGER4", KindInt32, ClassFortranInteger, 4, 4)
	Integer8        = basic("MPI_INTEGER8", KindInt64, ClassFortranInteger, 8, 8)
	Integer16       = basic("MPI_INTEGER16", KindInt128, ClassFortranInteger, 16, 16)
	Real2           = basic("MPI_REAL2", KindFloat16, ClassFloat, 2, 2)
	Real4           = basic("MPI_REAL4", KindFloat32, ClassFloat, 4, 4)
	Real8           = basic("MPI_REAL8", KindFloat64, ClassFloat, 8, 8)
	Real16          = basic("MPI_REAL16", KindFloat128, ClassFloat, 16, 16)
	Complex4        = basic("MPI_COMPLEX4", KindComplexFloat16, ClassComplex, 4, 2)
	Complex8        = basic("MPI_COMPLEX8", KindComplexFloat32, ClassComplex, 8, 4)
	Complex16       = basic("MPI_COMPLEX16", KindComplexFloat64, ClassComplex, 16, 8)
	Complex32       = basic("MPI_COMPLEX32", KindComplexFloat128, ClassComplex, 32, 16)
	Logical1        = basic("MPI_LOGICAL1", KindInt8, ClassLogical, 1, 1)
	Logical2        = basic("MPI_LOGICAL2", KindInt16, ClassLogical, 2, 2)
	Logical4        = basic("MPI_LOGICAL4", KindInt32, ClassLogical, 4, 4)
	Logical8        = basic("MPI_LOGICAL8", KindInt64, ClassLogical, 8, 8)
	Logical16       = basic("MPI_LOGICAL16", KindInt128, ClassLogical, 16, 16)
)

// Pairs of a value and an index, for MPI_MINLOC and MPI_MAXLOC.
var (
	FloatInt           = pair("MPI_FLOAT_INT", KindFloat32Int32, 4, 8, 8)
	DoubleInt          = pair("MPI_DOUBLE_INT", KindFloat64Int32, 8, 12, 16)
	LongInt            = pair("MPI_LONG_INT", KindInt64Int32, 8, 12, 16)
	TwoInt             = pair("MPI_2INT", KindInt32Int32, 4, 8, 8)
	LongDoubleInt      = pair("MPI_LONG_DOUBLE_INT", kindLongDoubleInt, 16, 20, 32)
	TwoInteger         = pair("MPI_2INTEGER", KindInt32Int32, 4, 8, 8)
	TwoReal            = pair("MPI_2REAL", KindFloat32Float32, 4, 8, 8)
	TwoDoublePrecision = pair("MPI_2DOUBLE_PRECISION", KindFloat64Float64, 8, 16, 16)

	// ShortInt alone has a gap between its members.
	ShortInt = &Type{
		name: "MPI_SHORT_INT", kind: KindInt16Int32, class: ClassPair,
		extent: 8, trueExtent: 8, align: 4, elements: 2, valueSize: 2,
		layout: piece{size: 6, node: &node{runs: 2, count: 2, order: runOrder{Increasing, 4, 8}, parts: []part{
			{piece: piece{size: 2}},
			{piece: piece{off: 4, size: 4}, start: 2},
		}}},
	}
)

// MPI-1's markers, which set a bound of a Struct.
var (
	LB = &Type{name: "MPI_LB", markedLB: true}
	UB = &Type{name: "MPI_UB", markedUB: true}
)

// basic and pair are plain literals without arithmetic, so the compiler evaluates
// them and the package has no start-up work.

func basic(name string, kind Kind, class Class, size, align int) *Type {
	return &Type{
		name: name, kind: kind, class: class,
		layout: piece{size: size}, extent: size, trueExtent: size, align: align, elements: 1,
	}
}

func pair(name string, kind Kind, value, size, extent int) *Type {
	return &Type{
		name: name, kind: kind, class: ClassPair,
		layout: piece{size: size}, extent: extent, trueExtent: size,
		align: value, elements: 2, valueSize: value,
	}
}
