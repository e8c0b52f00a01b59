//go:build !amd64

package datatype

// The C types whose representation depends on the architecture, as arm64 has them.
const (
	kindChar              = KindUint8
	kindLongDouble        = KindFloat128
	kindLongDoubleComplex = KindComplexFloat128
	kindLongDoubleInt     = KindFloat128Int32
)
