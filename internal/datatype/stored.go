package datatype

// Stored returns t's layout, in bytes, in a file where each predefined type has the given size.
// Distances that t's constructors counted in elements scale with those. Distances in bytes stay.
func (t *Type) Stored(sizeOf func(basic *Type) (int, error)) (*Type, error) {
	return (&storer{sizeOf, map[*Type]*Type{}}).store(t)
}

type storer struct {
	sizeOf func(*Type) (int, error)
	made   map[*Type]*Type
}

func (s *storer) store(t *Type) (made *Type, err error) {
	switch {
	case s.made[t] != nil:
		return s.made[t], nil
	case t == LB || t == UB:
		return t, nil
	}
	types := make([]*Type, len(t.types))
	for i, old := range t.types {
		if types[i], err = s.store(old); err != nil {
			return nil, err
		}
	}
	if t.Predefined() {
		var size int
		if size, err = s.sizeOf(t); err == nil {
			made, err = Contiguous(size, Byte)
		}
	} else {
		made, err = construct(t.combiner, t.args, types)
	}
	s.made[t] = made
	return made, err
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
