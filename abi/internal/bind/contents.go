package bind

import (
	"slices"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/fault"
)

// contents is the result of MPI_Type_get_contents: how a datatype was constructed.
type contents struct {
	combiner                   int
	integers, addresses, large []int
	types                      []*handle.Datatype
}

func contentsOf(t *handle.Datatype) contents {
	e := t.Envelope()
	_, args, _ := t.Contents()
	if k := t.Fortran; k != nil {
		args = []int{k.Precision, k.Range}[2-e.Integers:]
	}
	small := slices.Concat(args[:e.FirstLarge], args[e.FirstLarge+e.Large:])
	return contents{e.Combiner, small[:e.Integers], small[e.Integers:], args[e.FirstLarge:][:e.Large], t.Parts}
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
	if err := t.NeedSmall(); err != nil {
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
