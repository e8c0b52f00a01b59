package reduce

import (
	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
)

// The shape of a table, and the kinds that routines.h names.
const (
	ops, kinds = 16, 32

	kindInt8      = datatype.KindInt8
	kindUint8     = datatype.KindUint8
	kindFloat32   = datatype.KindFloat32
	kindComplex32 = datatype.KindComplexFloat32
)

// A table holds the address of each kernel's assembly routine, or 0 if it has none.
type table [ops][kinds]uintptr

// A route is one instruction set's way to run the kernels.
type route struct {
	name        string
	short, long *table // for fewer than longBytes, and for the rest
}

// longBytes keeps short calls off the widest registers, which a core takes time to power up.
const longBytes = 512

var (
	noRoutines    table
	portableRoute = route{"portable", &noRoutines, &noRoutines}

	routes = append(vectorRoutes(), portableRoute) // those that this processor has, best first
	chosen = routes[0]
)

// InstructionSet names the vector instructions that the kernels use on this processor, or is "portable".
func InstructionSet() string { return chosen.name }

// sizes has the size of an element of each kind that has routines.
var sizes = [kinds]uint8{
	kindInt8: 1, 2, 4, 8,
	kindUint8: 1, 2, 4, 8,
	kindFloat32: 4, 8,
	kindComplex32: 8, 16,
}

// Apply sets dst[i] = left[i] op right[i] for count elements in the type's own
// layout, and leaves the gaps of pair types alone. The addresses need no
// alignment. dst may equal left or right, but must not overlap them otherwise.
//
//go:noinline
func (k Kernel) Apply(dst, left, right uintptr, count int) {
	kind := k >> 8 % kinds
	t, bytes := chosen.short, count*int(sizes[kind])
	if bytes >= longBytes {
		t = chosen.long
	}
	code := &t[k%ops][kind]
	if *code == 0 || count <= 0 {
		k.portable(dst, left, right, count)
		return
	}
	cpu.Call(code, dst, left, right, uintptr(bytes))
}
