package datarep

import "github.com/tutti-mpi/tutti/internal/rt/datatype"

// Layout returns the layout of t, as a type of bytes, in a file where sizeOf gives the size of each
// predefined type. Displacements that t's constructors counted in elements scale with those sizes.
// Displacements in bytes stay as they are.
func Layout(t *datatype.Type, sizeOf func(basic *datatype.Type) (int, error)) (*datatype.Type, error) {
	layouts := map[*datatype.Type]*datatype.Type{}
	for u := range t.BottomUp {
		layout, err := rebuild(u, sizeOf, layouts)
		if err != nil {
			return nil, err
		}
		layouts[u] = layout
	}
	return layouts[t], nil
}

// rebuild returns the layout of t, given the layouts of the types that t is made of.
func rebuild(t *datatype.Type, sizeOf func(*datatype.Type) (int, error), layouts map[*datatype.Type]*datatype.Type) (*datatype.Type, error) {
	if t == datatype.LB || t == datatype.UB {
		return t, nil
	}
	if t.Predefined() {
		size, err := sizeOf(t)
		if err != nil {
			return nil, err
		}
		return datatype.Opaque(size)
	}
	combiner, args, olds := t.Contents()
	types := make([]*datatype.Type, len(olds))
	for i, old := range olds {
		types[i] = layouts[old]
	}
	return datatype.Construct(combiner, args, types)
}
