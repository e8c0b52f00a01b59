package direct

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/gocall"
)

// A call that frees a datatype, operation or group keeps it as a spare of its table, and one that makes such an object
// looks for its equal there. If there is none, the cgo route makes it. The methods return handles, not objects.

func (c *Call) newDatatype(h handle.Handle) int { return h.Word() }
func (c *Call) newOp(h handle.Handle) int       { return h.Word() }
func (c *Call) newGroup(h handle.Handle) int    { return h.Word() }
func (c *Call) freeDatatype(arg) int            { return handle.MPI_DATATYPE_NULL }
func (c *Call) freeOp(arg) int                  { return handle.MPI_OP_NULL }
func (c *Call) freeGroup(arg) int               { return handle.MPI_GROUP_NULL }

// freed returns the handle that a call frees.
func (c *Call) freed() handle.Handle { return c.load(c.arg(0), 4).handle() }

// reused ends a search for a spare, which has found the handle h, or 0.
func reused(h handle.Handle) (handle.Handle, error) { return h, unlock(rankEngine, made(h != 0)) }

func (c *Call) OpFree(op *handle.Op) error {
	return unlock(lock(), made(op.Predefined == 0 && handle.Ops.KeepSpare(c.freed())))
}

func (c *Call) OpCreate(function uintptr, commutes bool) (handle.Handle, error) {
	lock()
	for i := range handle.Ops.Spares() {
		if op := handle.Ops.Spare(i); op.C.Function == function && op.C.Large == uint32(c.Form) && op.Commutes == commutes {
			return reused(handle.Ops.Reuse(i))
		}
	}
	return reused(0)
}

// maxSpareNumbers bounds the memory of a spare datatype, by the numbers that it was made from.
const maxSpareNumbers = 32 << 10

// TypeFree leaves to the cgo route a datatype that has more to it than its constructor's arguments, or
// whose handle a user's operator may yet be given.
func (c *Call) TypeFree(t *handle.Datatype) error {
	_, numbers, _ := t.Contents()
	if t.Handle.Predefined() || t.Fortran != nil || t.Label.Load() != nil || t.Attributes.Used() || len(numbers) > maxSpareNumbers {
		return gocall.ErrDirect
	}
	if t.OperatorUses.Load() > 0 || !t.Shares.CompareAndSwap(0, -1) {
		return gocall.ErrDirect
	}
	if t.Hash == 0 {
		t.Hash = hash(1, buffer.IntsOf(numbers))
	}
	err := unlock(lock(), made(handle.Datatypes.KeepSpare(t.Handle)))
	if err != nil {
		t.Shares.Store(0)
	}
	return err
}

// construction is the arguments of a datatype's constructor, in the order of datatype.Type.Contents.
type construction struct {
	combiner      datatype.Combiner
	before, after []int // the arrays
	arrays        [3]buffer.Ints
	old           *handle.Datatype // or nil, for a struct:
	members       buffer.Ints
}

// makes reports whether the construction gives the equal of t.
func (k *construction) makes(t *handle.Datatype) bool {
	combiner, numbers, _ := t.Contents()
	if combiner != k.combiner || len(numbers) != len(k.before)+k.arrays[0].Len+k.arrays[1].Len+k.arrays[2].Len+len(k.after) {
		return false
	}
	if !startsWith(numbers, buffer.IntsOf(k.before)) || !startsWith(numbers[len(numbers)-len(k.after):], buffer.IntsOf(k.after)) {
		return false
	}
	numbers = numbers[len(k.before):]
	for i := range k.arrays {
		if !startsWith(numbers, k.arrays[i]) {
			return false
		}
		numbers = numbers[k.arrays[i].Len:]
	}
	for i := range k.members.Len {
		if t.Parts[i] != handle.Datatypes.Lookup(handleAt(k.members, i)) {
			return false
		}
	}
	return k.old == nil || t.Parts[0] == k.old
}

func startsWith(numbers []int, start buffer.Ints) bool {
	for i, n := range numbers[:start.Len] {
		if n != start.At(i) {
			return false
		}
	}
	return true
}

// hash adds numbers to the hash h, by which most spares are told apart without a comparison.
//
//tutti:inline
func hash(h int, numbers buffer.Ints) int {
	for i := range numbers.Len {
		h = 33*h + numbers.At(i)
	}
	return h
}

func (c *Call) reuseType(k *construction) (handle.Handle, error) {
	h := hash(1, buffer.IntsOf(k.before))
	for i := range k.arrays {
		h = hash(h, k.arrays[i])
	}
	h = hash(h, buffer.IntsOf(k.after))
	lock()
	for i := range handle.Datatypes.Spares() {
		if t := handle.Datatypes.Spare(i); t.Hash == h && k.makes(t) && t.Large == (c.Form == handle.Large) {
			t.Committed.Store(false)
			t.Handle = handle.Datatypes.Reuse(i)
			t.Shares.Store(0)
			return reused(t.Handle)
		}
	}
	return reused(0)
}

func (c *Call) TypeContiguous(count int, old *handle.Datatype) (handle.Handle, error) {
	return c.reuseType(&construction{combiner: datatype.CombinerContiguous, before: []int{count}, old: old})
}

func (c *Call) TypeVector(count, length, stride int, old *handle.Datatype) (handle.Handle, error) {
	return c.reuseType(&construction{combiner: datatype.CombinerVector, before: []int{count, length, stride}, old: old})
}

func (c *Call) TypeCreateHvector(count, length, stride int, old *handle.Datatype) (handle.Handle, error) {
	return c.reuseType(&construction{combiner: datatype.CombinerHvector, before: []int{count, length, stride}, old: old})
}

func (c *Call) TypeIndexed(lengths, displs buffer.Ints, old *handle.Datatype) (handle.Handle, error) {
	return c.reuseType(&construction{combiner: datatype.CombinerIndexed, before: []int{displs.Len}, arrays: [3]buffer.Ints{lengths, displs}, old: old})
}

func (c *Call) TypeCreateHindexed(lengths, displs buffer.Ints, old *handle.Datatype) (handle.Handle, error) {
	return c.reuseType(&construction{combiner: datatype.CombinerHindexed, before: []int{displs.Len}, arrays: [3]buffer.Ints{lengths, displs}, old: old})
}

func (c *Call) TypeCreateIndexedBlock(length int, displs buffer.Ints, old *handle.Datatype) (handle.Handle, error) {
	return c.reuseType(&construction{combiner: datatype.CombinerIndexedBlock, before: []int{displs.Len, length}, arrays: [3]buffer.Ints{displs}, old: old})
}

func (c *Call) TypeCreateHindexedBlock(length int, displs buffer.Ints, old *handle.Datatype) (handle.Handle, error) {
	return c.reuseType(&construction{combiner: datatype.CombinerHindexedBlock, before: []int{displs.Len, length}, arrays: [3]buffer.Ints{displs}, old: old})
}

func (c *Call) TypeCreateStruct(lengths, displs, types buffer.Ints) (handle.Handle, error) {
	return c.reuseType(&construction{combiner: datatype.CombinerStruct, before: []int{displs.Len}, arrays: [3]buffer.Ints{lengths, displs}, members: types})
}

func (c *Call) TypeCreateSubarray(sizes, subsizes, starts buffer.Ints, order int, old *handle.Datatype) (handle.Handle, error) {
	return c.reuseType(&construction{
		combiner: datatype.CombinerSubarray, before: []int{sizes.Len}, arrays: [3]buffer.Ints{sizes, subsizes, starts}, after: []int{order}, old: old,
	})
}

func (c *Call) TypeCreateResized(old *handle.Datatype, lb, extent int) (handle.Handle, error) {
	return c.reuseType(&construction{combiner: datatype.CombinerResized, before: []int{lb, extent}, old: old})
}
