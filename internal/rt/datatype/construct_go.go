package datatype

import (
	"slices"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// Contiguous returns the type of count elements of old.
func Contiguous(count int, old *Type) (*Type, error) {
	if err := check(count, 0, old); err != nil {
		return nil, err
	}
	var b builder
	b.blocks(0, 1, 0, count, old)
	return b.finish(CombinerContiguous, []int{count}, old)
}

// Vector returns the type of count blocks of length elements, whose starts are stride elements apart.
func Vector(count, length, stride int, old *Type) (*Type, error) {
	return vector(CombinerVector, count, length, stride, old)
}

// Hvector is Vector with the stride in bytes.
func Hvector(count, length, stride int, old *Type) (*Type, error) {
	return vector(CombinerHvector, count, length, stride, old)
}

func vector(combiner Combiner, count, length, stride int, old *Type) (*Type, error) {
	if err := check(count, length, old); err != nil {
		return nil, err
	}
	var b builder
	b.blocks(0, count, b.bytes(combiner, stride, old), length, old)
	return b.finish(combiner, []int{count, length, stride}, old)
}

// Indexed returns the type whose block i has lengths[i] elements and starts at element displs[i].
func Indexed(lengths, displs []int, old *Type) (*Type, error) {
	return indexed(CombinerIndexed, lengths, displs, old)
}

// Hindexed is Indexed with the displacements in bytes.
func Hindexed(lengths, displs []int, old *Type) (*Type, error) {
	return indexed(CombinerHindexed, lengths, displs, old)
}

func indexed(combiner Combiner, lengths, displs []int, old *Type) (*Type, error) {
	if err := check(0, 0, old); err != nil {
		return nil, err
	}
	if err := checkBlocks(lengths, displs); err != nil {
		return nil, err
	}
	var b builder
	b.list(displs, b.bytes(combiner, 1, old), lengths, old)
	return b.finish(combiner, slices.Concat([]int{len(displs)}, lengths, displs), old)
}

// IndexedBlock is Indexed with one length for all blocks.
func IndexedBlock(length int, displs []int, old *Type) (*Type, error) {
	return indexedBlock(CombinerIndexedBlock, length, displs, old)
}

// HindexedBlock is IndexedBlock with the displacements in bytes.
func HindexedBlock(length int, displs []int, old *Type) (*Type, error) {
	return indexedBlock(CombinerHindexedBlock, length, displs, old)
}

func indexedBlock(combiner Combiner, length int, displs []int, old *Type) (*Type, error) {
	if err := check(0, length, old); err != nil {
		return nil, err
	}
	var b builder
	b.list(displs, b.bytes(combiner, 1, old), []int{length}, old)
	return b.finish(combiner, slices.Concat([]int{len(displs), length}, displs), old)
}

// Struct returns the type whose block i has lengths[i] elements of types[i] and starts at byte displs[i].
// Unless a marker sets a bound, the extent is padded as a C compiler would pad it.
func Struct(lengths, displs []int, types []*Type) (*Type, error) {
	if err := checkBlocks(lengths, displs); err != nil {
		return nil, err
	}
	if len(types) != len(displs) {
		return nil, fault.New(fault.Arg, "%d types for %d displacements", len(types), len(displs))
	}
	b := builder{pieces: make([]piece, 0, len(types))}
	for i, old := range types {
		if old == nil {
			return nil, fault.New(fault.Type, "the type of block %d is null", i)
		}
		b.blocks(displs[i], 1, 0, lengths[i], old)
	}
	return b.finish(CombinerStruct, slices.Concat([]int{len(displs)}, lengths, displs), slices.Clone(types)...)
}

// Resized returns old with other bounds.
func Resized(old *Type, lb, extent int) (*Type, error) {
	if err := check(0, 0, old); err != nil {
		return nil, err
	}
	var b builder
	b.blocks(0, 1, 0, 1, old)
	b.resize(lb, extent)
	return b.finish(CombinerResized, []int{lb, extent}, old)
}

// Dup returns a new type that behaves as old does, in reductions too.
func Dup(old *Type) (*Type, error) {
	t, err := Contiguous(1, old)
	if err != nil {
		return nil, err
	}
	t.combiner, t.args, t.kind, t.class = CombinerDup, nil, old.kind, old.class
	return t, nil
}

// Opaque returns a type of size bytes that stands in for a predefined type. Like one, it does not
// count towards MaxDepth.
func Opaque(size int) (*Type, error) {
	t, err := Contiguous(size, Byte)
	if err == nil {
		t.depth = 0
	}
	return t, err
}

// bytes converts a stride or displacement from the constructor's unit.
func (b *builder) bytes(combiner Combiner, n int, old *Type) int {
	if combiner == CombinerVector || combiner == CombinerIndexed || combiner == CombinerIndexedBlock {
		return b.mul(n, old.extent)
	}
	return n
}

func check(count, length int, old *Type) error {
	switch {
	case count < 0:
		return fault.New(fault.Count, "count %d is negative", count)
	case length < 0:
		return fault.New(fault.Arg, "block length %d is negative", length)
	case old == nil:
		return fault.New(fault.Type, "the old type is null")
	}
	return nil
}

func checkBlocks(lengths, displs []int) error {
	if len(lengths) != len(displs) {
		return fault.New(fault.Arg, "%d block lengths for %d displacements", len(lengths), len(displs))
	}
	for i, length := range lengths {
		if length < 0 {
			return fault.New(fault.Arg, "length %d of block %d is negative", length, i)
		}
	}
	return nil
}

// Construct calls the constructor that combiner names. It is the inverse of Contents.
func Construct(combiner Combiner, a []int, types []*Type) (*Type, error) {
	// row returns the ith of the arrays of n numbers that start at a[first].
	row := func(first, n, i int) []int { return a[first+i*n:][:n] }
	switch combiner {
	case CombinerContiguous:
		return Contiguous(a[0], types[0])
	case CombinerVector, CombinerHvector:
		return vector(combiner, a[0], a[1], a[2], types[0])
	case CombinerIndexed, CombinerHindexed:
		return indexed(combiner, row(1, a[0], 0), row(1, a[0], 1), types[0])
	case CombinerIndexedBlock, CombinerHindexedBlock:
		return indexedBlock(combiner, a[1], a[2:], types[0])
	case CombinerStruct:
		return Struct(row(1, a[0], 0), row(1, a[0], 1), types)
	case CombinerSubarray:
		return Subarray(row(1, a[0], 0), row(1, a[0], 1), row(1, a[0], 2), a[len(a)-1], types[0])
	case CombinerDarray:
		return Darray(a[0], a[1], row(3, a[2], 0), row(3, a[2], 1), row(3, a[2], 2), row(3, a[2], 3), a[len(a)-1], types[0])
	case CombinerResized:
		return Resized(types[0], a[0], a[1])
	}
	return Dup(types[0])
}
