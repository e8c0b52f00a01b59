package bind

import (
	"github.com/tutti-mpi/tutti/abi/internal/direct"
	"github.com/tutti-mpi/tutti/abi/internal/handle"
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

func (c *call) createKeyval(k *kind, copier, deleter, state uintptr) (int, error) {
	key := &handle.Keyval{For: k.null, Language: c.shared().Language(), Copy: copier, Delete: deleter, State: int(state)}
	key.Handle = add(c, &handle.Keyvals, &keyvalKind, key)
	return key.Handle.Word(), c.err
}

func (c *call) freeKeyval(k *kind, number int) (int, error) {
	key, err := direct.Keyval(k.null, k.noun, number)
	if err == nil && !key.Freed.Swap(true) {
		key.Release()
	}
	return handle.MPI_KEYVAL_INVALID, err
}

func (c *call) setAttribute(object any, number int, value uintptr) error {
	owner := ownerOf(object)
	key, err := direct.Keyval(owner.kind.null, owner.kind.noun, number)
	if err != nil {
		return err
	}
	old := owner.Find(key)
	if old != nil {
		if err := c.callDeleter(owner, old); err != nil {
			return err
		}
	}
	owner.Add(&handle.Attribute{Key: key, Word: int(value), Language: c.shared().Language()})
	owner.Remove(old) // last, so that a key which the program has freed stays valid
	return nil
}

func (c *call) deleteAttribute(object any, number int) error {
	owner := ownerOf(object)
	key, err := direct.Keyval(owner.kind.null, owner.kind.noun, number)
	if err != nil {
		return err
	}
	a := owner.Find(key)
	if a == nil {
		return nil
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
	return asError(callBack(key.Delete, key.Language != handle.C, owner.handle.Word(), key.Handle.Word(), a.Value(key.Language), key.State))
}

// copyAttributes copies attributes to a duplicate, as their keys' callbacks decide.
func (c *call) copyAttributes(from attributeOwner, to *handle.Attributes) error {
	for _, a := range from.All() {
		key := a.Key
		value := a.Value(key.Language)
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
			copied.Language, copied.Word = a.Language, a.Word
		}
		if int32(wanted) != 0 {
			to.Add(&copied)
		}
	}
	return nil
}
