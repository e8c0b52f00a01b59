// Package reduce implements MPI's predefined reduction operations.
//
// For and Kernel.Apply keep to the engine's dialect. Integers wrap around.
// Each floating-point operation is rounded by itself, never fused. Min, Max,
// Minloc and Maxloc choose a NaN over any number, so that the order of the
// operands does not decide whether it is seen. No bit of a result depends on the
// processor, the count, or an element's place or alignment: floats.go has the rule for NaNs.
package reduce

import "strconv"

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

var names = [...]string{
	0: "MPI_OP_NULL", Max: "MPI_MAX", Min: "MPI_MIN", Sum: "MPI_SUM", Prod: "MPI_PROD",
	Land: "MPI_LAND", Band: "MPI_BAND", Lor: "MPI_LOR", Bor: "MPI_BOR", Lxor: "MPI_LXOR", Bxor: "MPI_BXOR",
	Minloc: "MPI_MINLOC", Maxloc: "MPI_MAXLOC", Replace: "MPI_REPLACE", NoOp: "MPI_NO_OP",
}

// String returns the standard's name.
func (op Op) String() string {
	if int(op) < len(names) {
		return names[op]
	}
	return "operation " + strconv.Itoa(int(op))
}
