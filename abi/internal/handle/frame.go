// Package handle is what both routes from C need: the frame of a call, MPICH's
// constants and layouts, and the tables behind handles. Apart from Frame.Name, info
// objects, attributes and the functions that change a table, it keeps to the engine's dialect.
package handle

import (
	"sync/atomic"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/waitstate"
)

// Function numbers one of MPI's functions, in all of its forms.
type Function uint16

// Functions is above any such number.
const Functions = len(functionNames)

// Form tells the forms of a function apart.
type Form uint16

// The forms. In Large and X, counts and displacements have 64 bits.
const (
	Plain   Form = iota
	Large        // _c
	X            // _x
	Fortran      // Plain, but called from Fortran
)

// Frame is one call, on the C caller's stack. front/frame.h has it in C.
type Frame struct {
	Function Function
	Form     Form
	Code     int32   // what the function returns
	Caller   uintptr // its return address
	// Pending is 0, or the handle of a request that a direct call started and
	// could not finish. The cgo route then waits for it instead of starting again.
	Pending uint64
	// Args holds the arguments in order. An int is sign-extended.
	Args [13]int

	// Handler is an error handler for the front to call with Object and Raised:
	// HandlerReturn, HandlerFatal or the address of a C function.
	Handler uintptr
	Object  Handle
	Raised  int32
}

// The error handlers that are not addresses.
const (
	HandlerReturn = 0
	HandlerFatal  = 1
)

// InPlace is MPI_IN_PLACE as an address.
const InPlace = uintptr(MPI_IN_PLACE & (1<<64 - 1))

// Name returns the name that the program called.
func (f *Frame) Name() string {
	return functionNames[f.Function] + [...]string{Plain: "", Large: "_c", X: "_x", Fortran: ""}[f.Form]
}

// BaseName returns that of the function, whatever its form.
func (f *Frame) BaseName() string { return functionNames[f.Function] }

// Call returns the call as the engine notes it, by the name of its plain form.
func (f *Frame) Call() waitstate.Call { return waitstate.Call{Name: f.BaseName(), Caller: f.Caller} }

// CountSize returns the bytes in a count that the call passes by address.
func (f *Frame) CountSize() int {
	if f.Form == Plain || f.Form == Fortran {
		return 4
	}
	return 8
}

// Store writes n as a C integer of 4 or 8 bytes. A number too large for 4
// becomes MPI_UNDEFINED, as the standard asks of sizes and counts.
func Store(addr uintptr, size, n int) {
	switch {
	case size == 8:
		*raw.At[int](addr) = n
	case n == int(int32(n)):
		*raw.At[int32](addr) = int32(n)
	default:
		*raw.At[int32](addr) = MPI_UNDEFINED
	}
}

// Shared is the front's state, which the core keeps up to date. front/frame.h has it in C.
type Shared struct {
	// These are 0, or tables of package direct. The front tries Direct first for the functions
	// marked direct, and has only Queries in a child made by fork.
	Direct, Queries        atomic.Uintptr
	Initialized, Finalized atomic.Int32
	Rank, PMIFD            atomic.Int32 // for MPI_Abort; -1 while unknown
	LastCode, MaxInfoKey   int32        // as the front's mpi.h has them
	// These C functions are 0 unless the front is the standard ABI's. Adapt calls a callback
	// that the front has marked, with the arguments that follow it. CodeOut converts an error code.
	Adapt, CodeOut           uintptr
	Unweighted, WeightsEmpty uintptr // the addresses that those constants hold
	// CurrentFrame is a C function that returns the frame of the call that its thread is making through cgo.
	CurrentFrame uintptr
	// CallBack is the C function through which goroutines call C. See ccall.SetWrapper.
	CallBack uintptr
	// SystemReturn is an address in the front, for goruntime.SetSystemReturn.
	SystemReturn uintptr
	// These C functions are 0 unless the program runs under a memory checker. Each takes an address and a size.
	// Addressable says whether the program owns all of that memory. CheckAccess has the checker report it if not,
	// and takes a flag too: whether the call may write there.
	Addressable, CheckAccess uintptr
}
