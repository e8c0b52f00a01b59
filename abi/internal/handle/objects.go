package handle

import (
	"sync/atomic"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/group"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
)

// Process is this rank, from the first MPI_Init or MPI_Session_init on.
var Process atomic.Pointer[core.Process]

// The process's thread support.
var (
	ThreadLevel  int         // the level of MPI_Init, or of the first session
	MainThread   int         // the ID of the thread that called MPI_Init, or started the first session
	CallsOverlap atomic.Bool // some session has MPI_THREAD_MULTIPLE
)

// The tables. Requests need none: see OfRequest.
var (
	Comms       Table[Comm]
	Datatypes   Table[Datatype]
	Ops         Table[Op]
	Groups      Table[group.Group]
	Sessions    Table[Session]
	Errhandlers Table[Errhandler]
	Infos       Table[Info]
	Keyvals     Table[Keyval]
)

// Comm is a communicator. Its Owner is its handle.
type Comm struct {
	*core.Comm
	Errhandler atomic.Pointer[Errhandler]
	Label      atomic.Pointer[string] // from MPI_Comm_set_name
	Attributes Attributes
	Hints      Info
}

// Datatype is a datatype.
type Datatype struct {
	*datatype.Type
	Handle     Handle
	Committed  atomic.Bool
	Label      atomic.Pointer[string] // from MPI_Type_set_name
	Attributes Attributes
	// Shares counts the times that MPI_Type_get_contents has returned the handle, less the frees that answered them.
	Shares atomic.Int32
	// How it was made, beyond Type.Contents:
	Parts   []*Datatype
	Large   bool         // by a _c form
	Fortran *FortranKind // by one of the MPI_Type_create_f90 calls
}

// FortranKind is a Fortran type as selected_real_kind or selected_int_kind asks for it.
type FortranKind struct{ Combiner, Precision, Range int }

// Op is a predefined operation, or a C function if Predefined is 0.
type Op struct {
	Predefined reduce.Op
	Function   uintptr
	Form       Form // of the function's count
	Commutes   bool
}

// Session is a session.
type Session struct {
	*core.Session
	ThreadLevel int
	Errhandler  atomic.Pointer[Errhandler]
}

// Errhandler is an error handler.
type Errhandler struct {
	Handle   Handle
	Function uintptr // as in Frame.Handler
	For      Handle  // the null handle of the objects that it suits, or 0 for all
}

// Committed returns the committed datatype that h names, or nil.
func Committed(h Handle) *datatype.Type {
	if t := Datatypes.Lookup(h); t != nil && t.Committed.Load() {
		return t.Type
	}
	return nil
}

// plain holds the predefined datatypes that have no gaps, by their handle's last byte.
var plain [256]struct {
	handle Handle
	size   int16
	summed bool
}

// PlainSize returns the size of a predefined datatype that has no gaps, and 0 for any other handle.
func PlainSize(h Handle) int {
	if p := &plain[uint8(h)]; p.handle == h {
		return int(p.size)
	}
	return 0
}

// SummedSize is PlainSize for the integers of up to 8 bytes that MPI_SUM is defined on.
func SummedSize(h Handle) int {
	if p := &plain[uint8(h)]; p.handle == h && p.summed {
		return int(p.size)
	}
	return 0
}

const requestBits = 2<<30 | MPI_REQUEST_NULL

// OfRequest returns the handle of the engine's request, or matched message, with this number.
func OfRequest(id uint32) Handle { return requestBits | Handle(id) }

// RequestID is the inverse of OfRequest. For any other handle it is a number that no request has.
func (h Handle) RequestID() uint32 { return uint32(h ^ requestBits) }

// Predefine enters the objects that exist before MPI_Init into the tables.
func Predefine() {
	types := new([len(predefinedTypes)]Datatype)
	for i, p := range predefinedTypes {
		types[i].Type, types[i].Handle = p.t, p.handle
		types[i].Committed.Store(true)
		Datatypes.Set(p.handle, &types[i])
		if p.t.Dense(2) && p.t.TrueLB() == 0 && plain[uint8(p.handle)].size == 0 {
			plain[uint8(p.handle)].handle, plain[uint8(p.handle)].size = p.handle, int16(p.t.Size())
			plain[uint8(p.handle)].summed = p.t.Kind() <= datatype.KindUint64 && p.t.Size() <= 8 && reduce.For(reduce.Sum, p.t) != 0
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
	Groups.Set(MPI_GROUP_EMPTY, group.Empty)
}
