package reduce

import (
	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
)

// The shape of a table, and the kinds that routines.h names.
//
//nolint:unused // the assembly reads the kinds
const (
	ops, kinds = 16, 32

	kindInt8      = datatype.KindInt8
	kindUint8     = datatype.KindUint8
	kindFloat32   = datatype.KindFloat32
	kindComplex32 = datatype.KindComplexFloat32
)

// A table holds the address of each kernel's assembly routine, or 0 if it has none.
type table [ops][kinds]uintptr

// An isa holds the routines of one instruction set.
type isa struct {
	name        string
	short, long *table // for fewer than longBytes, and for the rest
}

// longBytes keeps short calls off the widest registers, which a core takes time to power up.
const longBytes = 512

// Apply sets dst[i] = left[i] op right[i] for count elements in the type's own
// layout, and leaves the gaps of pair types alone. The addresses need no
// alignment. dst may equal left or right, but must not overlap them otherwise.
//
//go:noinline
func (k Kernel) Apply(dst, left, right uintptr, count int) {
	kind := k >> 8 % kinds
	t, bytes := chosen.short, count*int(packedSizes[kind].extent)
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
