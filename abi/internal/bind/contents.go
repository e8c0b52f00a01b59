package bind

import (
	"slices"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
)

// contents is the result of MPI_Type_get_contents: how a datatype was constructed.
type contents struct {
	combiner                   int
	integers, addresses, large []int
	types                      []*handle.Datatype
}

var combiners = [...]int{
	datatype.CombinerNamed: handle.MPI_COMBINER_NAMED, datatype.CombinerDup: handle.MPI_COMBINER_DUP,
	datatype.CombinerContiguous: handle.MPI_COMBINER_CONTIGUOUS, datatype.CombinerResized: handle.MPI_COMBINER_RESIZED,
	datatype.CombinerVector: handle.MPI_COMBINER_VECTOR, datatype.CombinerHvector: handle.MPI_COMBINER_HVECTOR,
	datatype.CombinerIndexed: handle.MPI_COMBINER_INDEXED, datatype.CombinerHindexed: handle.MPI_COMBINER_HINDEXED,
	datatype.CombinerIndexedBlock: handle.MPI_COMBINER_INDEXED_BLOCK, datatype.CombinerHindexedBlock: handle.MPI_COMBINER_HINDEXED_BLOCK,
	datatype.CombinerStruct:   handle.MPI_COMBINER_STRUCT,
	datatype.CombinerSubarray: handle.MPI_COMBINER_SUBARRAY, datatype.CombinerDarray: handle.MPI_COMBINER_DARRAY,
}

func contentsOf(t *handle.Datatype) contents {
	if k := t.Fortran; k != nil && k.Combiner == handle.MPI_COMBINER_F90_INTEGER {
		return contents{combiner: k.Combiner, integers: []int{k.Range}}
	} else if k != nil {
		return contents{combiner: k.Combiner, integers: []int{k.Precision, k.Range}}
	}
	combiner, args, _ := t.Contents()
	made := contents{combiner: combiners[combiner], types: t.Parts}
	if t.Large {
		from, to := 0, len(args) // the numbers that are large
		switch combiner {
		case datatype.CombinerSubarray:
			from, to = 1, len(args)-1
		case datatype.CombinerDarray:
			from, to = 3, 3+args[2]
		}
		made.integers, made.large = slices.Concat(args[:from], args[to:]), args[from:to]
		return made
	}
	addresses := 0 // which come last
	switch combiner {
	case datatype.CombinerHvector:
		addresses = 1
	case datatype.CombinerResized:
		addresses = 2
	case datatype.CombinerHindexed, datatype.CombinerHindexedBlock, datatype.CombinerStruct:
		addresses = args[0]
	}
	made.integers, made.addresses = args[:len(args)-addresses], args[len(args)-addresses:]
	return made
}

func needSmall(t *handle.Datatype) error {
	if t.Large {
		return fault.New(fault.Type, "the datatype was made with large counts: use the _c form of this call")
	}
	return nil
}

func (c *call) TypeGetEnvelopeC(t *handle.Datatype) (integers, addresses, large, types, combiner int, err error) {
	made := contentsOf(t)
	return len(made.integers), len(made.addresses), len(made.large), len(made.types), made.combiner, nil
}

func (c *call) TypeGetEnvelope(t *handle.Datatype) (integers, addresses, types, combiner int, err error) {
	made := contentsOf(t)
	return len(made.integers), len(made.addresses), len(made.types), made.combiner, needSmall(t)
}

func (c *call) TypeGetContentsC(t *handle.Datatype, maxIntegers, maxAddresses, maxLarge, maxTypes int) (integers, addresses, large, types []int, err error) {
	made := contentsOf(t)
	switch {
	case made.combiner == handle.MPI_COMBINER_NAMED:
		err = fault.New(fault.Type, "%s is predefined, and has no contents", t.Name())
	case maxIntegers < len(made.integers) || maxAddresses < len(made.addresses) || maxLarge < len(made.large) || maxTypes < len(made.types):
		err = fault.New(fault.Arg, "the arrays need room for %d integers, %d addresses, %d large counts and %d datatypes",
			len(made.integers), len(made.addresses), len(made.large), len(made.types))
	default:
		types = convert(made.types, c.share)
	}
	return made.integers, made.addresses, made.large, types, err
}

func (c *call) TypeGetContents(t *handle.Datatype, maxIntegers, maxAddresses, maxTypes int) (integers, addresses, types []int, err error) {
	if err := needSmall(t); err != nil {
		return nil, nil, nil, err
	}
	integers, addresses, _, types, err = c.TypeGetContentsC(t, maxIntegers, maxAddresses, 0, maxTypes)
	return integers, addresses, types, err
}

// share returns a handle for t that the program must free, unless t cannot be freed. It is t's own handle if the
// program has not yet freed that.
func (c *call) share(t *handle.Datatype) int {
	if t.Handle.Predefined() || t.Fortran != nil {
		return t.Handle.Word()
	}
	for shares := t.Shares.Load(); shares >= 0; shares = t.Shares.Load() {
		if t.Shares.CompareAndSwap(shares, shares+1) {
			return t.Handle.Word()
		}
	}
	again := &handle.Datatype{Type: t.Type, Parts: t.Parts, Large: t.Large}
	again.Committed.Store(t.Committed.Load())
	return c.newDatatype(again)
}
