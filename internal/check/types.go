package check

import "github.com/tutti-mpi/tutti/internal/rt/datatype"

// member is a run of one type within another.
type member struct {
	count int
	t     *datatype.Type
}

// membersOf returns the parts of a type that has data, in order, or nil for a basic one.
func membersOf(t *datatype.Type) []member {
	combiner, args, types := t.Contents()
	switch combiner {
	case datatype.CombinerNamed:
		if value, index := pairOf(t); value != nil {
			return []member{{1, value}, {1, index}}
		}
		return nil
	case datatype.CombinerStruct:
		members := make([]member, len(types))
		for i, inner := range types {
			members[i] = member{args[1+i], inner}
		}
		return members
	}
	return []member{{t.Size() / types[0].Size(), types[0]}}
}

func pairOf(t *datatype.Type) (value, index *datatype.Type) {
	switch t {
	case datatype.FloatInt:
		return datatype.Float, datatype.Int
	case datatype.DoubleInt:
		return datatype.Double, datatype.Int
	case datatype.LongInt:
		return datatype.Long, datatype.Int
	case datatype.ShortInt:
		return datatype.Short, datatype.Int
	case datatype.LongDoubleInt:
		return datatype.LongDouble, datatype.Int
	case datatype.TwoInt:
		return datatype.Int, datatype.Int
	case datatype.TwoInteger:
		return datatype.Integer, datatype.Integer
	case datatype.TwoReal:
		return datatype.Real, datatype.Real
	case datatype.TwoDoublePrecision:
		return datatype.DoublePrecision, datatype.DoublePrecision
	}
	return nil, nil
}

// basic gives one signature to all the names of a representation, such as MPI_INT,
// MPI_INT32_T and MPI_INTEGER, since ranks in different languages share no others.
func basic(t *datatype.Type) Signature {
	const logical, character = 1 << 8, 1 << 9
	symbol := uint64(t.Kind())
	switch {
	case t.Class() == datatype.ClassLogical:
		symbol = logical
	case t.Size() == 1: // whether a char has a sign depends on the machine
		symbol = character
	}
	s := Signature{shift: base, used: 1}
	s.Digest = Digest{t.Size(), symbol | uint64(t.Size())<<16, t == datatype.Byte || t == datatype.Packed}
	s.runs[0] = run{t.Name(), 1}
	return s
}
