package api

import "regexp"

// ABI is a binary interface. The zero value is MPICH's, which the core speaks.
type ABI string

// The interfaces whose fronts convert.
const (
	Standard ABI = "standard"
	OpenMPI  ABI = "openmpi"
)

// IsOpenMPI is for templates.
func (abi ABI) IsOpenMPI() bool { return abi == OpenMPI }

// Value returns a constant's value in the interface, or "-" if it has no such constant.
func (abi ABI) Value(c Constant) string {
	switch abi {
	case Standard:
		return c.Standard
	case OpenMPI:
		return c.OpenMPI
	}
	return c.MPICH
}

// InStandard reports whether the standard ABI has the constant.
func (c Constant) InStandard() bool { return c.Standard != "-" }

// ObjectBytes returns the size of a handle's object in Open MPI. A program may hold a copy of that many bytes.
func (c Constant) ObjectBytes() int {
	return map[string]int{
		"comm": 512, "datatype": 512, "session": 512, "win": 512, "group": 256, "info": 256, "message": 256, "request": 256,
		"errhandler": 1024, "file": 1536, "op": 2048,
	}[handleFamily(c.Type)]
}

// notInOpenMPI matches the functions that Open MPI 5.0 lacks. Programs such as mpi4py look for newer functions at run
// time, and would call them with constants that the interface does not have.
var notInOpenMPI = regexp.MustCompile(`_c$|_(to|from)int$|^Abi_|^T_(event|source)_|^T_.*_events$|_buffer$|^Buffer_i?flush$|^Remove_error_|` +
	`^Request_get_status_|^Status_[gs]et_(source|tag|error)$|_value_index$|_hw_resource_|^X_(GPU|Query_hip|Query_ze)_`)

// Functions returns the functions that a converting front has for f: none, f itself, or f and its large-count form.
func (abi ABI) Functions(f Function) []Function {
	fint := f.Takes("fint") || f.Returns == kinds["fint"]
	switch {
	case f.Is("private"), abi == OpenMPI && (f.Is("missing") || notInOpenMPI.MatchString(f.Name)):
		return nil
	case abi == OpenMPI:
	case fint, f.Takes("f_status"), f.Takes("f08_status"):
		return nil
	case f.Name == "Psend_init", f.Name == "Precv_init": // MPICH's count is large already, and it has no _c form
		large := f
		large.Name += "_c"
		return []Function{f, large}
	}
	return []Function{f}
}

// HasForm reports whether the interface has the functions with this suffix. Open MPI has no large-count forms.
func (abi ABI) HasForm(suffix string) bool { return abi != OpenMPI || suffix != "_c" }
