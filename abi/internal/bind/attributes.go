package bind

import (
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// holder is an object that can have attributes.
type holder struct {
	*handle.Attributes
	handle handle.Handle
	kind   *kind
}

func ofComm(comm *handle.Comm) holder {
	return holder{&comm.Attributes, handle.Handle(comm.Owner), &commKind}
}

func ofType(t *handle.Datatype) holder { return holder{&t.Attributes, t.Handle, &datatypeKind} }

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
		return nil, keyvalKind.bad("the key", handle.Handle(number))
	case key.For != k.null:
		return nil, fault.New(fault.Keyval, "the key is %#x, which was not made for a %s", uint32(number), k.noun)
	}
	return key, nil
}

func freeKeyval(k *kind, number int) (int, error) {
	key, err := keyval(k, number)
	if err == nil && !key.Freed.Swap(true) {
		key.Release()
	}
	return handle.MPI_KEYVAL_INVALID, err
}

// seen returns an attribute's value as a language sees it.
func seen(a *handle.Attribute, by handle.Language) int {
	if by == handle.C && a.Language != handle.C {
		return int(raw.Addr(&a.Word))
	}
	return a.Word
}

func (c *call) setAttribute(h holder, number int, value uintptr) error {
	key, err := keyval(h.kind, number)
	if err != nil {
		return err
	}
	old := h.Find(key)
	if old != nil {
		if err := c.callDeleter(h, old); err != nil {
			return err
		}
	}
	h.Add(&handle.Attribute{Key: key, Word: int(value), Language: c.language()})
	h.Remove(old) // only now, so that a freed key lasts
	return nil
}

func (c *call) getAttribute(h holder, number int, to uintptr) (bool, error) {
	key, err := keyval(h.kind, number)
	if err != nil {
		return false, err
	}
	return c.give(h.Find(key), to), nil
}

func (c *call) give(a *handle.Attribute, to uintptr) bool {
	switch {
	case a == nil:
		return false
	case c.language() == handle.FortranOld:
		declared[int32](written, to, 1)[0] = int32(a.Word)
	default:
		storeAt(to, 8, seen(a, c.language()))
	}
	return true
}

func (c *call) deleteAttribute(h holder, number int) error {
	key, err := keyval(h.kind, number)
	if a := h.Find(key); a != nil {
		if err = c.callDeleter(h, a); err == nil {
			h.Remove(a)
		}
	}
	return err
}

// deleteAttributes deletes all, newest first. It stops at one whose callback fails.
func (c *call) deleteAttributes(h holder) error {
	for a := h.Newest(); a != nil; a = h.Newest() { // a callback may delete others
		if err := c.callDeleter(h, a); err != nil {
			return err
		}
		h.Remove(a)
	}
	return nil
}

func (c *call) callDeleter(h holder, a *handle.Attribute) error {
	key := a.Key
	if key.Delete == 0 {
		return nil
	}
	_, err := c.callBack(key.Delete, key.Language, 4, h.handle.Word(), key.Handle.Word(), seen(a, key.Language), key.State)
	return err
}

// copyAttributes gives a duplicate what the keys' callbacks choose.
func (c *call) copyAttributes(from holder, to *handle.Attributes) error {
	for _, a := range from.All() {
		key, value := a.Key, seen(a, a.Key.Language)
		if key.Copy == 0 {
			continue
		}
		results, err := c.callBack(key.Copy, key.Language, 4, from.handle.Word(), key.Handle.Word(), key.State, value, 0, 0)
		if err != nil {
			return err
		}
		copied := handle.Attribute{Key: key, Word: results[0], Language: key.Language}
		if key.Language == handle.FortranOld {
			copied.Word = int(int32(copied.Word))
		}
		if copied.Word == value {
			copied = *a
		}
		if int32(results[1]) != 0 {
			to.Add(&copied)
		}
	}
	return nil
}

// callBack calls a program's function, and returns the arguments after the first
// n as it has left them. C takes the first n by value. Fortran takes all by
// address, with one more for the error code.
func (c *call) callBack(fn uintptr, language handle.Language, n int, args ...int) ([]int, error) {
	cells := onHeap(append(slices.Clone(args), handle.MPI_SUCCESS))
	words := make([]uintptr, len(cells))
	for i := range cells {
		words[i] = raw.Addr(&cells[i])
		if language == handle.C && i < n {
			words[i] = uintptr(cells[i])
		}
	}
	code := c.libc.CallBack(fn, words...)
	runtime.KeepAlive(cells)
	if language != handle.C {
		code = int(int32(cells[len(args)]))
	}
	return cells[n:], asError(code)
}

//go:noinline
func onHeap[T any](values []T) []T { return append(make([]T, 0, len(values)), values...) }

// The predefined attributes, which C sees by address and Fortran by value.
var (
	tagUB         = handle.Attribute{Word: core.MaxTag, Language: handle.FortranOld}
	host          = handle.Attribute{Word: handle.MPI_PROC_NULL, Language: handle.FortranOld}
	inputOutput   = handle.Attribute{Word: handle.MPI_ANY_SOURCE, Language: handle.FortranOld}
	wtimeIsGlobal = handle.Attribute{Language: handle.FortranOld}
	lastUsedCode  = handle.Attribute{Language: handle.FortranOld}
	appNum        = handle.Attribute{Language: handle.FortranOld}
)

// predefinedKey returns C's name for a predefined key, or 0. Fortran's is one more.
func predefinedKey(number int) int {
	if number < handle.MPI_TAG_UB || number > handle.MPI_APPNUM+1 {
		return 0
	}
	return (number - 1) | 1
}

func (c *call) CommGetAttr(comm *handle.Comm, number int, to uintptr) (bool, error) {
	switch predefinedKey(number) {
	case handle.MPI_TAG_UB:
		return c.give(&tagUB, to), nil
	case handle.MPI_HOST:
		return c.give(&host, to), nil
	case handle.MPI_IO:
		return c.give(&inputOutput, to), nil
	case handle.MPI_WTIME_IS_GLOBAL:
		return c.give(&wtimeIsGlobal, to), nil
	case handle.MPI_LASTUSEDCODE:
		return c.give(&lastUsedCode, to), nil
	case handle.MPI_UNIVERSE_SIZE:
		return c.universeSize(to), nil
	case handle.MPI_APPNUM:
		n, err := process().Launcher.AppNum()
		if err != nil {
			return false, err
		}
		atomic.StoreInt64(raw.At[int64](raw.Addr(&appNum.Word)), int64(n))
		return c.give(&appNum, to), nil
	}
	return c.getAttribute(ofComm(comm), number, to)
}

func (c *call) CommCreateKeyval(copier, deleter, state uintptr) (int, error) {
	return c.createKeyval(&commKind, copier, deleter, state)
}

func (c *call) TypeCreateKeyval(copier, deleter, state uintptr) (int, error) {
	return c.createKeyval(&datatypeKind, copier, deleter, state)
}

func (c *call) CommFreeKeyval(number int) (int, error) { return freeKeyval(&commKind, number) }
func (c *call) TypeFreeKeyval(number int) (int, error) { return freeKeyval(&datatypeKind, number) }

func (c *call) CommSetAttr(comm *handle.Comm, number int, value uintptr) error {
	return c.setAttribute(ofComm(comm), number, value)
}

func (c *call) TypeSetAttr(t *handle.Datatype, number int, value uintptr) error {
	return c.setAttribute(ofType(t), number, value)
}

func (c *call) TypeGetAttr(t *handle.Datatype, number int, to uintptr) (bool, error) {
	return c.getAttribute(ofType(t), number, to)
}

func (c *call) CommDeleteAttr(comm *handle.Comm, number int) error {
	return c.deleteAttribute(ofComm(comm), number)
}

func (c *call) TypeDeleteAttr(t *handle.Datatype, number int) error {
	return c.deleteAttribute(ofType(t), number)
}
