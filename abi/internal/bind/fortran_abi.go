package bind

import (
	"strconv"
	"strings"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// These functions let a Fortran layer tell the library its types. Tutti is built for gfortran's default kinds, so they
// count as set already.

func (c *call) AbiGetFortranInfo() (*handle.Info, error) {
	size := func(t *datatype.Type) string { return strconv.Itoa(t.Size()) }
	info := handle.NewInfo("mpi_logical_size", size(datatype.Logical), "mpi_integer_size", size(datatype.Integer),
		"mpi_real_size", size(datatype.Real), "mpi_double_precision_size", size(datatype.DoublePrecision))
	for name := range strings.FieldsSeq(`logical1 logical2 logical4 logical8 logical16 integer1 integer2 integer4 integer8 integer16
		real2 real4 real8 real16 complex4 complex8 complex16 complex32 double_complex`) {
		info.Set("mpi_"+name+"_supported", "true")
	}
	return info, nil
}

func (c *call) AbiGetFortranBooleans(size int, yes, no uintptr) (bool, error) {
	if size < 1 || size > 16 || size&(size-1) != 0 {
		return false, fault.New(fault.Arg, "logical_size is %d, and a LOGICAL has 1, 2, 4, 8 or 16 bytes", size)
	}
	clear(program.Array[byte](program.Write, no, size))
	clear(program.Array[byte](program.Write, yes, size))
	*raw.At[byte](yes) = 1
	return true, nil
}

func (c *call) AbiSetFortranInfo(*handle.Info) error {
	return fault.New(fault.ABI, "Fortran's types are already set, to gfortran's: see MPI_Abi_get_fortran_info")
}

func (c *call) AbiSetFortranBooleans(int, uintptr, uintptr) error {
	return fault.New(fault.ABI, "Fortran's .TRUE. and .FALSE. are already set, to 1 and 0")
}
