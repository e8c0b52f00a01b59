package datatype

// The C types whose representation depends on the architecture.
const (
	kindChar              = KindInt8
	kindLongDouble        = KindFloat80
	kindLongDoubleComplex = KindComplexFloat80
	kindLongDoubleInt     = KindFloat80Int32
)
