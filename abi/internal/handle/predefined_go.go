package handle

import (
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/group"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
)

// Predefine enters the objects that exist before MPI_Init into the tables.
func Predefine() {
	types := new([len(predefinedTypes)]Datatype)
	for i, p := range predefinedTypes {
		types[i].Type, types[i].Handle = p.t, p.handle
		types[i].Committed.Store(true)
		Datatypes.Set(p.handle, &types[i])
		if p.t.Dense(2) && p.t.TrueLB() == 0 {
			types[i].PlainSize = int32(p.t.Size())
			types[i].Summed = p.t.Kind() <= datatype.KindUint64 && p.t.Size() <= 8 && reduce.For(reduce.Sum, p.t) != 0
		}
	}
	for h, op := range map[Handle]reduce.Op{
		MPI_MAX: reduce.Max, MPI_MIN: reduce.Min, MPI_SUM: reduce.Sum, MPI_PROD: reduce.Prod,
		MPI_LAND: reduce.Land, MPI_BAND: reduce.Band, MPI_LOR: reduce.Lor, MPI_BOR: reduce.Bor,
		MPI_LXOR: reduce.Lxor, MPI_BXOR: reduce.Bxor, MPI_MINLOC: reduce.Minloc, MPI_MAXLOC: reduce.Maxloc,
		MPI_REPLACE: reduce.Replace, MPI_NO_OP: reduce.NoOp,
	} {
		Ops.Set(h, &Op{Predefined: op, Commutes: op != reduce.Replace && op != reduce.NoOp})
	}
	for _, e := range []Errhandler{
		{Handle: MPI_ERRORS_ARE_FATAL, Function: HandlerFatal},
		{Handle: MPI_ERRORS_ABORT, Function: HandlerFatal},
		{Handle: MPI_ERRORS_RETURN, Function: HandlerReturn},
	} {
		Errhandlers.Set(e.Handle, &e)
	}
	Groups.Set(MPI_GROUP_EMPTY, &Group{Group: group.Empty})
}

// OfBasic returns the handle of a predefined datatype.
func OfBasic(t *datatype.Type) Handle {
	for _, p := range predefinedTypes {
		if p.t == t {
			return p.handle
		}
	}
	return MPI_DATATYPE_NULL
}
