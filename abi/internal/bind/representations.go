package bind

import (
	"math"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/file"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// converter holds what the callbacks of a user-defined data representation have in common.
type converter struct {
	name  string
	state int
	form  handle.Form
}

// call calls one of the callbacks. An argument is a uintptr, which is passed unchanged, or an int, which Fortran takes
// by address.
func (k converter) call(fn uintptr, args ...any) error {
	args = append(args, k.state)
	cells := onHeap(make([]int, len(args)+1))
	words := make([]uintptr, len(args))
	for i, a := range args {
		if address, ok := a.(uintptr); ok {
			words[i] = address
		} else if k.form == handle.Fortran {
			cells[i] = a.(int)
			words[i] = raw.Addr(&cells[i])
		} else {
			words[i] = uintptr(a.(int))
		}
	}
	code := program.Call(fn, append(words, raw.Addr(&cells[len(args)]))...)
	if k.form == handle.Fortran {
		code = int(int32(cells[len(args)]))
	}
	if code != handle.MPI_SUCCESS {
		return fault.New(fault.Conversion, "a callback of the representation %q returned error code %d", k.name, code)
	}
	return nil
}

func (k converter) size(fn uintptr) func(*datatype.Type) (int, error) {
	return func(basic *datatype.Type) (int, error) {
		extent := onHeap(make([]int, 1))
		err := k.call(fn, handle.OfBasic(basic).Word(), raw.Addr(&extent[0]))
		switch {
		case err != nil:
		case extent[0] == handle.MPI_UNDEFINED:
			err = fault.New(fault.ValueTooLarge, "the representation %q has no room to say the extent of %s", k.name, basic.Name())
		case extent[0] <= 0:
			err = fault.New(fault.Conversion, "the representation %q gives %s an extent of %d", k.name, basic.Name(), extent[0])
		}
		return extent[0], err
	}
}

func (k converter) conversion(fn uintptr) file.Conversion {
	if fn == 0 {
		return nil
	}
	return func(a *file.Access, position, count int, stored uintptr) error {
		if count > math.MaxInt32 && k.form != handle.Large {
			return fault.New(fault.ValueTooLarge, "one element has %d items to convert: register %q with MPI_Register_datarep_c, from C", count, k.name)
		}
		return k.call(fn, a.Buffer.Addr, a.Binding.(*handle.Datatype).Handle.Word(), count, stored, position)
	}
}

func (c *call) RegisterDatarep(name string, read, write, extent, state uintptr) error {
	if name == "" || len(name) >= handle.MPI_MAX_DATAREP_STRING {
		return fault.New(fault.Arg, "datarep has %d characters, and must have 1 to %d", len(name), handle.MPI_MAX_DATAREP_STRING-1)
	}
	k := converter{name, int(state), c.Form}
	return file.Register(name, &file.Representation{Size: k.size(extent), Read: k.conversion(read), Write: k.conversion(write)})
}
