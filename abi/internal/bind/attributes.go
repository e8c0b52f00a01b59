package bind

import (
	"sync/atomic"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// attributeOwner is a communicator, datatype or window, with its attributes.
type attributeOwner struct {
	*handle.Attributes
	handle handle.Handle
	kind   *kind
}

func ownerOf(object any) attributeOwner {
	switch o := object.(type) {
	case *handle.Comm:
		return attributeOwner{&o.Attributes, handle.Handle(o.Owner), &commKind}
	case *handle.Win:
		return attributeOwner{&o.Attributes, handle.Handle(o.Comm.Owner), &winKind}
	}
	t := object.(*handle.Datatype)
	return attributeOwner{&t.Attributes, t.Handle, &datatypeKind}
}

func (c *call) language() handle.Language {
	switch {
	case c.Form != handle.Fortran:
		return handle.C
	case c.Function == handle.MPI_Keyval_create, c.Function == handle.MPI_Attr_put, c.Function == handle.MPI_Attr_get:
		return handle.FortranOld
	}
	return handle.FortranNew
}

func (c *call) createKeyval(k *kind, copier, deleter, state uintptr) (int, error) {
	key := &handle.Keyval{For: k.null, Language: c.language(), Copy: copier, Delete: deleter, State: int(state)}
	key.Handle = add(c, &handle.Keyvals, &keyvalKind, key)
	return key.Handle.Word(), c.err
}

func keyval(k *kind, number int) (*handle.Keyval, error) {
	key := handle.Keyvals.Lookup(handle.Handle(number))
	switch {
	case key == nil && predefinedKey(number) != 0:
		return nil, fault.New(fault.Keyval, "%#x is a predefined key of communicators, which can only be read", number)
	case key == nil && predefinedWinKey(number) >= 0:
		return nil, fault.New(fault.Keyval, "%#x is a predefined key of windows, which can only be read", number)
	case key == nil:
		return nil, keyvalKind.invalid("the key", handle.Handle(number))
	case key.For != k.null:
		return nil, fault.New(fault.Keyval, "the key is %#x, which was not made for a %s", uint32(number), k.noun)
	}
	return key, nil
}

func (c *call) freeKeyval(k *kind, number int) (int, error) {
	key, err := keyval(k, number)
	if err == nil && !key.Freed.Swap(true) {
		key.Release()
	}
	return handle.MPI_KEYVAL_INVALID, err
}

// valueFor returns an attribute's value as a language sees it. C sees one that Fortran has set by address.
func valueFor(a *handle.Attribute, by handle.Language) int {
	if by == handle.C && a.Language != handle.C {
		return int(raw.Addr(&a.Word))
	}
	return a.Word
}

func (c *call) setAttribute(object any, number int, value uintptr) error {
	owner := ownerOf(object)
	key, err := keyval(owner.kind, number)
	if err != nil {
		return err
	}
	old := owner.Find(key)
	if old != nil {
		if err := c.callDeleter(owner, old); err != nil {
			return err
		}
	}
	owner.Add(&handle.Attribute{Key: key, Word: int(value), Language: c.language()})
	owner.Remove(old) // last, so that a key which the program has freed stays valid
	return nil
}

func (c *call) getAttribute(object any, number int, to uintptr) (bool, error) {
	owner := ownerOf(object)
	key, err := keyval(owner.kind, number)
	if err != nil {
		return false, err
	}
	return c.storeAttribute(owner.Find(key), to), nil
}

// storeAttribute stores an attribute's value for the program, and reports false if a is nil.
func (c *call) storeAttribute(a *handle.Attribute, to uintptr) bool {
	switch {
	case a == nil:
		return false
	case c.language() == handle.FortranOld:
		program.Array[int32](program.Write, to, 1)[0] = int32(a.Word)
	default:
		program.Store(to, 8, valueFor(a, c.language()))
	}
	return true
}

func (c *call) deleteAttribute(object any, number int) error {
	owner := ownerOf(object)
	key, err := keyval(owner.kind, number)
	a := owner.Find(key)
	if a == nil {
		return err
	}
	if err := c.callDeleter(owner, a); err != nil {
		return err
	}
	owner.Remove(a)
	return nil
}

// deleteAttributes deletes all of an object's attributes, newest first. It stops at one whose callback fails.
func (c *call) deleteAttributes(owner attributeOwner) error {
	for a := owner.Newest(); a != nil; a = owner.Newest() { // a callback may delete others
		if err := c.callDeleter(owner, a); err != nil {
			return err
		}
		owner.Remove(a)
	}
	return nil
}

func (c *call) callDeleter(owner attributeOwner, a *handle.Attribute) error {
	key := a.Key
	if key.Delete == 0 {
		return nil
	}
	return asError(callBack(key.Delete, key.Language != handle.C, owner.handle.Word(), key.Handle.Word(), valueFor(a, key.Language), key.State))
}

// copyAttributes copies attributes to a duplicate, as their keys' callbacks decide.
func (c *call) copyAttributes(from attributeOwner, to *handle.Attributes) error {
	for _, a := range from.All() {
		key := a.Key
		value := valueFor(a, key.Language)
		if key.Copy == 0 {
			continue
		}
		copied, wanted := handle.Attribute{Key: key, Language: key.Language}, 0
		code := callBack(key.Copy, key.Language != handle.C, from.handle.Word(), key.Handle.Word(), key.State, value, &copied.Word, &wanted)
		if code != handle.MPI_SUCCESS {
			return literalCode(code)
		}
		if key.Language == handle.FortranOld {
			copied.Word = int(int32(copied.Word))
		}
		if copied.Word == value {
			copied = *a
		}
		if int32(wanted) != 0 {
			to.Add(&copied)
		}
	}
	return nil
}

// The predefined attributes, which C sees by address and Fortran by value.
var (
	tagUB         = handle.Attribute{Word: core.MaxTag, Language: handle.FortranOld}
	host          = handle.Attribute{Word: handle.MPI_PROC_NULL, Language: handle.FortranOld}
	inputOutput   = handle.Attribute{Word: handle.MPI_ANY_SOURCE, Language: handle.FortranOld}
	wtimeIsGlobal = handle.Attribute{Language: handle.FortranOld}
	lastUsedCode  = handle.Attribute{Language: handle.FortranOld}
	appNum        = handle.Attribute{Language: handle.FortranOld}
	universeSize  = handle.Attribute{Language: handle.FortranOld}
)

// setPredefined sets a predefined attribute, which other threads may be reading.
func setPredefined(a *handle.Attribute, value int) {
	atomic.StoreInt64(raw.At[int64](raw.Addr(&a.Word)), int64(value))
}

// predefinedKey returns C's number for a predefined key of communicators, or 0. Fortran's number is one more than C's.
func predefinedKey(number int) int {
	if number < handle.MPI_TAG_UB || number > handle.MPI_APPNUM+1 {
		return 0
	}
	return (number - 1) | 1
}

func (c *call) CommGetAttr(comm *handle.Comm, number int, to uintptr) (bool, error) {
	switch predefinedKey(number) {
	case handle.MPI_TAG_UB:
		return c.storeAttribute(&tagUB, to), nil
	case handle.MPI_HOST:
		return c.storeAttribute(&host, to), nil
	case handle.MPI_IO:
		return c.storeAttribute(&inputOutput, to), nil
	case handle.MPI_WTIME_IS_GLOBAL:
		return c.storeAttribute(&wtimeIsGlobal, to), nil
	case handle.MPI_LASTUSEDCODE:
		return c.storeAttribute(&lastUsedCode, to), nil
	case handle.MPI_UNIVERSE_SIZE:
		size := dynamicProcess().UniverseSize()
		setPredefined(&universeSize, size)
		return size > 0 && c.storeAttribute(&universeSize, to), nil
	case handle.MPI_APPNUM:
		n, err := process().Launcher.AppNum()
		if err != nil {
			return false, err
		}
		setPredefined(&appNum, n)
		return c.storeAttribute(&appNum, to), nil
	}
	return c.getAttribute(comm, number, to)
}
