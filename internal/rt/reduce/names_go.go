package reduce

import "strconv"

var names = [...]string{
	0: "MPI_OP_NULL", Max: "MPI_MAX", Min: "MPI_MIN", Sum: "MPI_SUM", Prod: "MPI_PROD",
	Land: "MPI_LAND", Band: "MPI_BAND", Lor: "MPI_LOR", Bor: "MPI_BOR", Lxor: "MPI_LXOR", Bxor: "MPI_BXOR",
	Minloc: "MPI_MINLOC", Maxloc: "MPI_MAXLOC", Replace: "MPI_REPLACE", NoOp: "MPI_NO_OP",
}

// String returns the standard's name.
func (op Op) String() string {
	if int(op) < len(names) {
		return names[op]
	}
	return "operation " + strconv.Itoa(int(op))
}
