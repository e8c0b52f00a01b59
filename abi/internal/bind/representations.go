package bind

import (
	"math"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/file"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
)

// converter holds what the callbacks of a user-defined data representation have in common.
type converter struct {
	name  string
	state int
	form  handle.Form
}

// call calls one of the callbacks, with args and then the state.
func (k converter) call(fn uintptr, args ...any) error {
	code := callBack(fn, k.form == handle.Fortran, append(args, k.state)...)
	if code != handle.MPI_SUCCESS {
		return fault.New(fault.Conversion, "a callback of the representation %q returned error code %d", k.name, code)
	}
	return nil
}

func (k converter) size(fn uintptr) func(*datatype.Type) (int, error) {
	return func(basic *datatype.Type) (int, error) {
		var extent int
		err := k.call(fn, handle.OfBasic(basic).Word(), &extent)
		switch {
		case err != nil:
		case extent == handle.MPI_UNDEFINED:
			err = fault.New(fault.ValueTooLarge, "the representation %q has no room to say the extent of %s", k.name, basic.Name())
		case extent <= 0:
			err = fault.New(fault.Conversion, "the representation %q gives %s an extent of %d", k.name, basic.Name(), extent)
		}
		return extent, err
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
