package bind

import (
	"runtime"
	"sync"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
)

// fortranKind is one of gfortran's kinds of integer or real, with its datatypes.
type fortranKind struct {
	precision, exponent int
	t, complex          handle.Handle
}

var (
	integerKinds = []fortranKind{
		{0, 2, handle.MPI_INTEGER1, 0}, {0, 4, handle.MPI_INTEGER2, 0}, {0, 9, handle.MPI_INTEGER4, 0},
		{0, 18, handle.MPI_INTEGER8, 0}, {0, 38, handle.MPI_INTEGER16, 0},
	}
	realKinds = []fortranKind{
		{6, 37, handle.MPI_REAL4, handle.MPI_COMPLEX8}, {15, 307, handle.MPI_REAL8, handle.MPI_COMPLEX16},
		{18, 4931, handle.MPI_LONG_DOUBLE, handle.MPI_C_LONG_DOUBLE_COMPLEX}, // x87's, so on amd64 only
		{33, 4931, handle.MPI_REAL16, handle.MPI_COMPLEX32},
	}
)

// selected holds the datatype of each kind that the program has asked for. The same arguments must give the same
// handle.
var selected = struct {
	sync.Mutex
	types map[handle.FortranKind]*handle.Datatype
}{types: map[handle.FortranKind]*handle.Datatype{}}

func (c *call) selectKind(want handle.FortranKind, kinds []fortranKind) (*handle.Datatype, error) {
	selected.Lock()
	defer selected.Unlock()
	if t := selected.types[want]; t != nil {
		return t, nil
	}
	for _, k := range kinds {
		if want.Precision > k.precision || want.Range > k.exponent || k.t == handle.MPI_LONG_DOUBLE && runtime.GOARCH != "amd64" {
			continue
		}
		if want.Combiner == handle.MPI_COMBINER_F90_COMPLEX {
			k.t = k.complex
		}
		made, err := datatype.Dup(handle.Datatypes.Lookup(k.t).Type)
		t := &handle.Datatype{Type: made, Fortran: &want}
		t.Committed.Store(true)
		c.newDatatype(t)
		selected.types[want] = t
		return t, err
	}
	return nil, fault.New(fault.Arg, "Fortran has no such type with a precision of %d and a range of %d", max(want.Precision, 0), max(want.Range, 0))
}

func (c *call) TypeCreateF90Integer(r int) (*handle.Datatype, error) {
	return c.selectKind(handle.FortranKind{Combiner: handle.MPI_COMBINER_F90_INTEGER, Range: r}, integerKinds)
}

func (c *call) TypeCreateF90Real(p, r int) (*handle.Datatype, error) {
	return c.selectKind(handle.FortranKind{Combiner: handle.MPI_COMBINER_F90_REAL, Precision: p, Range: r}, realKinds)
}

func (c *call) TypeCreateF90Complex(p, r int) (*handle.Datatype, error) {
	return c.selectKind(handle.FortranKind{Combiner: handle.MPI_COMBINER_F90_COMPLEX, Precision: p, Range: r}, realKinds)
}

var sizedTypes = map[int][]handle.Handle{
	handle.MPI_TYPECLASS_INTEGER: {handle.MPI_INTEGER1, handle.MPI_INTEGER2, handle.MPI_INTEGER4, handle.MPI_INTEGER8, handle.MPI_INTEGER16},
	handle.MPI_TYPECLASS_REAL:    {handle.MPI_REAL2, handle.MPI_REAL4, handle.MPI_REAL8, handle.MPI_REAL16},
	handle.MPI_TYPECLASS_COMPLEX: {handle.MPI_COMPLEX4, handle.MPI_COMPLEX8, handle.MPI_COMPLEX16, handle.MPI_COMPLEX32},
}

func (c *call) TypeMatchSize(class, size int) (*handle.Datatype, error) {
	for _, h := range sizedTypes[class] {
		if t := handle.Datatypes.Lookup(h); t.Size() == size {
			return t, nil
		}
	}
	return nil, fault.New(fault.Arg, "no type of class %d has %d bytes", class, size)
}

var pairTypes = map[[2]handle.Handle]handle.Handle{
	{handle.MPI_FLOAT, handle.MPI_INT}: handle.MPI_FLOAT_INT, {handle.MPI_DOUBLE, handle.MPI_INT}: handle.MPI_DOUBLE_INT,
	{handle.MPI_LONG, handle.MPI_INT}: handle.MPI_LONG_INT, {handle.MPI_INT, handle.MPI_INT}: handle.MPI_2INT,
	{handle.MPI_SHORT, handle.MPI_INT}: handle.MPI_SHORT_INT, {handle.MPI_LONG_DOUBLE, handle.MPI_INT}: handle.MPI_LONG_DOUBLE_INT,
	{handle.MPI_INTEGER, handle.MPI_INTEGER}: handle.MPI_2INTEGER, {handle.MPI_REAL, handle.MPI_REAL}: handle.MPI_2REAL,
	{handle.MPI_DOUBLE_PRECISION, handle.MPI_DOUBLE_PRECISION}: handle.MPI_2DOUBLE_PRECISION,
}

// TypeGetValueIndex gives MPI_DATATYPE_NULL for a pair that has no name.
func (c *call) TypeGetValueIndex(value, index *handle.Datatype) (*handle.Datatype, error) {
	return handle.Datatypes.Lookup(pairTypes[[2]handle.Handle{value.Handle, index.Handle}]), nil
}
