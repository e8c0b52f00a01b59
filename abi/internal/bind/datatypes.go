package bind

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/device"
)

// derived returns a function that wraps the result of a datatype constructor, and records its parts.
func (c *call) derived(parts ...*handle.Datatype) func(*datatype.Type, error) (*handle.Datatype, error) {
	return func(t *datatype.Type, err error) (*handle.Datatype, error) {
		return &handle.Datatype{Type: t, Parts: parts, Large: c.Form == handle.Large}, err
	}
}

func (c *call) TypeContiguous(count int, old *handle.Datatype) (*handle.Datatype, error) {
	return c.derived(old)(datatype.Contiguous(count, old.Type))
}

func (c *call) TypeVector(count, length, stride int, old *handle.Datatype) (*handle.Datatype, error) {
	return c.derived(old)(datatype.Vector(count, length, stride, old.Type))
}

func (c *call) TypeCreateHvector(count, length, stride int, old *handle.Datatype) (*handle.Datatype, error) {
	return c.derived(old)(datatype.Hvector(count, length, stride, old.Type))
}

func (c *call) TypeIndexed(lengths, displs []int, old *handle.Datatype) (*handle.Datatype, error) {
	return c.derived(old)(datatype.Indexed(lengths, displs, old.Type))
}

func (c *call) TypeCreateHindexed(lengths, displs []int, old *handle.Datatype) (*handle.Datatype, error) {
	return c.derived(old)(datatype.Hindexed(lengths, displs, old.Type))
}

func (c *call) TypeCreateIndexedBlock(length int, displs []int, old *handle.Datatype) (*handle.Datatype, error) {
	return c.derived(old)(datatype.IndexedBlock(length, displs, old.Type))
}

func (c *call) TypeCreateHindexedBlock(length int, displs []int, old *handle.Datatype) (*handle.Datatype, error) {
	return c.derived(old)(datatype.HindexedBlock(length, displs, old.Type))
}

func (c *call) TypeCreateSubarray(sizes, subsizes, starts []int, order int, old *handle.Datatype) (*handle.Datatype, error) {
	return c.derived(old)(datatype.Subarray(sizes, subsizes, starts, order, old.Type))
}

func (c *call) TypeCreateDarray(size, rank int, gsizes, distribs, dargs, psizes []int, order int, old *handle.Datatype) (*handle.Datatype, error) {
	return c.derived(old)(datatype.Darray(size, rank, gsizes, distribs, dargs, psizes, order, old.Type))
}

func (c *call) TypeCreateStruct(lengths, displs []int, types []*handle.Datatype) (*handle.Datatype, error) {
	return c.derived(types...)(datatype.Struct(lengths, displs, convert(types, typeOf)))
}

func (c *call) TypeCreateResized(old *handle.Datatype, lb, extent int) (*handle.Datatype, error) {
	return c.derived(old)(datatype.Resized(old.Type, lb, extent))
}

func (c *call) TypeDup(old *handle.Datatype) (*handle.Datatype, error) {
	t, err := c.derived(old)(datatype.Dup(old.Type))
	if err != nil {
		return nil, err
	}
	t.Committed.Store(old.Committed.Load())
	if err := c.copyAttributes(ownerOf(old), &t.Attributes); err != nil {
		c.newDatatype(t)  // for the delete callbacks of those that were copied
		_ = c.TypeFree(t) // the first error is the one to report
		return nil, err
	}
	return t, nil
}

func (c *call) TypeFree(t *handle.Datatype) error {
	if t.Fortran != nil {
		return fault.New(fault.Type, "the datatype is from one of the MPI_Type_create_f90 calls, and cannot be freed")
	}
	if err := datatypeKind.checkNotPredefined(t.Handle); err != nil {
		return err
	}
	shares := t.Shares.Add(-1)
	if shares >= 0 {
		return nil
	} else if shares < -1 { // only a user's operator still needs the handle
		return datatypeKind.invalid("datatype", t.Handle)
	}
	if err := c.deleteAttributes(ownerOf(t)); err != nil {
		t.Shares.Add(1)
		return err
	}
	process().Retire(&t.OperatorUses, func() { handle.Datatypes.Remove(t.Handle) })
	process().Retire(&t.Uses, func() {})
	return nil
}

func (c *call) TypeSetName(t *handle.Datatype, name string) error { return setName(&t.Label, name) }

func (c *call) Pack(in uintptr, count int, t *handle.Datatype, out uintptr, size, position int, _ *handle.Comm) (int, error) {
	declareBuffer(program.Read, region(in, count, t))
	declarePacked(program.Write, out, size, position, count*t.Size())
	return device.PackRegion(region(in, count, t), out, size, position)
}

func (c *call) Unpack(in uintptr, size, position int, out uintptr, count int, t *handle.Datatype, _ *handle.Comm) (int, error) {
	declarePacked(program.Read, in, size, position, count*t.Size())
	declareBuffer(program.Write, region(out, count, t))
	return device.UnpackRegion(region(out, count, t), in, size, position)
}

func (c *call) PackExternal(rep string, in uintptr, count int, t *handle.Datatype, out uintptr, size, position int) (int, error) {
	declareBuffer(program.Read, region(in, count, t))
	declarePacked(program.Write, out, size, position, count*t.ExternalSize())
	return core.PackExternal(rep, region(in, count, t), out, size, position)
}

func (c *call) UnpackExternal(rep string, in uintptr, size, position int, out uintptr, count int, t *handle.Datatype) (int, error) {
	declarePacked(program.Read, in, size, position, count*t.ExternalSize())
	declareBuffer(program.Write, region(out, count, t))
	return core.UnpackExternal(rep, region(out, count, t), in, size, position)
}

func (c *call) PackExternalSize(rep string, count int, t *handle.Datatype) (int, error) {
	return core.ExternalSize(rep, count, t.Type)
}
