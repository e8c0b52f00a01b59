package bind

import (
	"math"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/datatype"
	"github.com/tutti-mpi/tutti/internal/fault"
)

func derived(t *datatype.Type, err error) (*handle.Datatype, error) {
	return &handle.Datatype{Type: t}, err
}

func (c *call) TypeContiguous(count int, old *handle.Datatype) (*handle.Datatype, error) {
	return derived(datatype.Contiguous(count, old.Type))
}

func (c *call) TypeVector(count, length, stride int, old *handle.Datatype) (*handle.Datatype, error) {
	return derived(datatype.Vector(count, length, stride, old.Type))
}

func (c *call) TypeCreateHvector(count, length, stride int, old *handle.Datatype) (*handle.Datatype, error) {
	return derived(datatype.Hvector(count, length, stride, old.Type))
}

func (c *call) TypeIndexed(lengths, displs []int, old *handle.Datatype) (*handle.Datatype, error) {
	return derived(datatype.Indexed(lengths, displs, old.Type))
}

func (c *call) TypeCreateHindexed(lengths, displs []int, old *handle.Datatype) (*handle.Datatype, error) {
	return derived(datatype.Hindexed(lengths, displs, old.Type))
}

func (c *call) TypeCreateIndexedBlock(length int, displs []int, old *handle.Datatype) (*handle.Datatype, error) {
	return derived(datatype.IndexedBlock(length, displs, old.Type))
}

func (c *call) TypeCreateHindexedBlock(length int, displs []int, old *handle.Datatype) (*handle.Datatype, error) {
	return derived(datatype.HindexedBlock(length, displs, old.Type))
}

func (c *call) TypeCreateSubarray(sizes, subsizes, starts []int, order int, old *handle.Datatype) (*handle.Datatype, error) {
	return derived(datatype.Subarray(sizes, subsizes, starts, order, old.Type))
}

func (c *call) TypeCreateDarray(size, rank int, gsizes, distribs, dargs, psizes []int, order int, old *handle.Datatype) (*handle.Datatype, error) {
	return derived(datatype.Darray(size, rank, gsizes, distribs, dargs, psizes, order, old.Type))
}

func (c *call) TypeCreateStruct(lengths, displs []int, types []*handle.Datatype) (*handle.Datatype, error) {
	return derived(datatype.Struct(lengths, displs, convert(types, bare)))
}

func (c *call) TypeCreateResized(old *handle.Datatype, lb, extent int) (*handle.Datatype, error) {
	return derived(datatype.Resized(old.Type, lb, extent))
}

func (c *call) TypeDup(old *handle.Datatype) (*handle.Datatype, error) {
	t, err := derived(datatype.Dup(old.Type))
	t.Committed.Store(old.Committed.Load())
	return t, err
}

func (c *call) TypeCommit(t *handle.Datatype) error {
	t.Committed.Store(true)
	return nil
}

func (c *call) TypeFree(t *handle.Datatype) error {
	err := datatypeKind.kept(t.Handle)
	if err == nil {
		process().Retire(t.Type)
	}
	return err
}

func (c *call) TypeSize(t *handle.Datatype) (int, error) { return t.Size(), nil }

func (c *call) TypeGetExtent(t *handle.Datatype) (int, int, error) { return t.LB(), t.Extent(), nil }

func (c *call) TypeGetTrueExtent(t *handle.Datatype) (int, int, error) {
	return t.TrueLB(), t.TrueExtent(), nil
}

func (c *call) TypeSetName(t *handle.Datatype, name string) error { return setName(&t.Label, name) }

func (c *call) TypeGetName(t *handle.Datatype) (string, int, error) {
	return getName(&t.Label, t.Name())
}

func (c *call) Pack(in uintptr, count int, t *handle.Datatype, out uintptr, size, position int, _ *handle.Comm) (int, error) {
	return core.Pack(region(in, count, t), out, size, position)
}

func (c *call) Unpack(in uintptr, size, position int, out uintptr, count int, t *handle.Datatype, _ *handle.Comm) (int, error) {
	return core.Unpack(region(out, count, t), in, size, position)
}

func (c *call) PackSize(count int, t *handle.Datatype, _ *handle.Comm) (int, error) {
	switch {
	case count < 0:
		return 0, fault.New(fault.Count, "incount is %d, which is negative", count)
	case count > 0 && t.Size() > math.MaxInt/count:
		return handle.MPI_UNDEFINED, nil
	}
	return count * t.Size(), nil
}
