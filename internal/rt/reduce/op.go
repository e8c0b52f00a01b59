// Package reduce implements MPI's predefined reduction operations.
//
// Start at For, which picks the Kernel for an operation and a datatype, and Kernel.Apply.
//
// Integers wrap around. Each floating-point operation is rounded by itself, never fused. Min, Max,
// Minloc and Maxloc choose a NaN over any number, so that the order of the operands does not decide
// whether it is seen. No bit of a result depends on the processor, the count, or an element's place
// or alignment: floats.go has the rule for NaNs.
package reduce

// Op is a predefined operation. Zero is none.
type Op uint8

// The operations. Replace and NoOp are for one-sided communication, and have no Kernel.
const (
	Max Op = iota + 1
	Min
	Sum
	Prod
	Land
	Band
	Lor
	Bor
	Lxor
	Bxor
	Minloc
	Maxloc
	Replace
	NoOp
)
