package datatype

// Stored returns t's layout, in bytes, in a file where each predefined type has the given size.
// Distances that t's constructors counted in elements scale with those. Distances in bytes stay.
func (t *Type) Stored(sizeOf func(basic *Type) (int, error)) (*Type, error) {
	made := map[*Type]*Type{}
	for u := range t.BottomUp {
		stored, err := u.store(sizeOf, made)
		if err != nil {
			return nil, err
		}
		made[u] = stored
	}
	return made[t], nil
}

// store is Stored, for a type whose parts are in made.
func (t *Type) store(sizeOf func(*Type) (int, error), made map[*Type]*Type) (*Type, error) {
	if t == LB || t == UB {
		return t, nil
	}
	if t.Predefined() {
		size, err := sizeOf(t)
		if err != nil {
			return nil, err
		}
		bytes, err := Contiguous(size, Byte)
		if err == nil {
			bytes.depth = 0 // as t's, so that what is built on it stays within MaxDepth
		}
		return bytes, err
	}
	types := make([]*Type, len(t.types))
	for i, old := range t.types {
		types[i] = made[old]
	}
	return construct(t.combiner, t.args, types)
}

// construct is the inverse of Contents.
func construct(combiner Combiner, a []int, types []*Type) (*Type, error) {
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
