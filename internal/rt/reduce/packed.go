package reduce

import "github.com/tutti-mpi/tutti/internal/rt/datatype"

// packedSizes has the size and extent of an element of each kind. They differ for padded pairs.
var packedSizes = [kinds]struct{ size, extent uint8 }{
	datatype.KindInt8: {1, 1}, {2, 2}, {4, 4}, {8, 8}, {16, 16},
	datatype.KindUint8: {1, 1}, {2, 2}, {4, 4}, {8, 8},
	datatype.KindFloat16: {2, 2}, {4, 4}, {8, 8}, {16, 16}, {16, 16},
	datatype.KindComplexFloat16: {4, 4}, {8, 8}, {16, 16}, {32, 32}, {32, 32},
	datatype.KindInt16Int32: {6, 8}, {8, 8}, {12, 16}, {8, 8}, {12, 16}, {20, 32}, {20, 32}, {8, 8}, {16, 16},
}

// PackedSize returns the bytes of an element in a packed stream, or 0 if k is no kernel.
func (k Kernel) PackedSize() int { return int(packedSizes[k>>8%kinds].size) }

// Split reports whether an element has a gap between its members, as MPI_SHORT_INT does.
func (k Kernel) Split() bool { return datatype.Kind(k>>8) == datatype.KindInt16Int32 }

// SpareSize is how much scratch memory ApplyPacked needs for a kernel that is Split.
const SpareSize = 16

// ApplyPacked sets dst[i] = dst[i] op right[i] for the elements in n packed bytes.
func (k Kernel) ApplyPacked(dst, right uintptr, n int, spare uintptr) {
	s := packedSizes[k>>8%kinds]
	size := int(s.size)
	if s.size == s.extent {
		k.Apply(dst, dst, right, n/size)
		return
	}
	for ; n >= size; dst, right, n = dst+uintptr(size), right+uintptr(size), n-size {
		if !k.Split() {
			k.Apply(dst, dst, right, 1)
			continue
		}
		t := datatype.ShortInt
		t.Unpack(spare, dst, 0, size)
		t.Unpack(spare+uintptr(s.extent), right, 0, size)
		k.Apply(spare, spare, spare+uintptr(s.extent), 1)
		t.Pack(dst, spare, 0, size)
	}
}
