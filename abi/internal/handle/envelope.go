package handle

import (
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/gocall"
)

// Envelope counts the numbers that a datatype's constructor was given, by their type in C.
type Envelope struct {
	Combiner                   int
	Integers, Addresses, Large int // the addresses come last
	FirstLarge                 int // the large counts are consecutive
}

var combiners = [...]int{
	datatype.CombinerNamed: MPI_COMBINER_NAMED, datatype.CombinerDup: MPI_COMBINER_DUP,
	datatype.CombinerContiguous: MPI_COMBINER_CONTIGUOUS, datatype.CombinerResized: MPI_COMBINER_RESIZED,
	datatype.CombinerVector: MPI_COMBINER_VECTOR, datatype.CombinerHvector: MPI_COMBINER_HVECTOR,
	datatype.CombinerIndexed: MPI_COMBINER_INDEXED, datatype.CombinerHindexed: MPI_COMBINER_HINDEXED,
	datatype.CombinerIndexedBlock: MPI_COMBINER_INDEXED_BLOCK, datatype.CombinerHindexedBlock: MPI_COMBINER_HINDEXED_BLOCK,
	datatype.CombinerStruct:   MPI_COMBINER_STRUCT,
	datatype.CombinerSubarray: MPI_COMBINER_SUBARRAY, datatype.CombinerDarray: MPI_COMBINER_DARRAY,
}

// Envelope returns what MPI_Type_get_envelope_c does, but for the number of Parts.
func (t *Datatype) Envelope() Envelope {
	if k := t.Fortran; k != nil && k.Combiner == MPI_COMBINER_F90_INTEGER {
		return Envelope{Combiner: k.Combiner, Integers: 1}
	} else if k != nil {
		return Envelope{Combiner: k.Combiner, Integers: 2}
	}
	combiner, args, _ := t.Contents()
	e := Envelope{Combiner: combiners[combiner]}
	switch {
	case t.Large && combiner == datatype.CombinerSubarray:
		e.FirstLarge, e.Large = 1, len(args)-2
	case t.Large && combiner == datatype.CombinerDarray:
		e.FirstLarge, e.Large = 3, args[2]
	case t.Large:
		e.Large = len(args)
	case combiner == datatype.CombinerHvector:
		e.Addresses = 1
	case combiner == datatype.CombinerResized:
		e.Addresses = 2
	case combiner == datatype.CombinerHindexed, combiner == datatype.CombinerHindexedBlock, combiner == datatype.CombinerStruct:
		e.Addresses = args[0]
	}
	e.Integers = len(args) - e.Large - e.Addresses
	return e
}

// NeedSmall returns an error if the datatype was made by a _c form.
func (t *Datatype) NeedSmall() error {
	if t.Large {
		return gocall.Errorf(fault.Type, "the datatype was made with large counts: use the _c form of this call")
	}
	return nil
}
