package bind

import (
	"strconv"
	"sync"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/fault"
)

// givenCode is an error code from one of the program's callbacks, which the call returns as it is.
type givenCode int

func (g givenCode) Error() string { return "a callback returned error code " + strconv.Itoa(int(g)) }

func asError(code int) error {
	if code == handle.MPI_SUCCESS {
		return nil
	}
	return givenCode(code)
}

// addition is a class or a code that the program has added. A class is its own.
type addition struct {
	class int
	text  string
}

// additions are numbered from just above MPI_ERR_LASTCODE.
var additions = struct {
	sync.Mutex
	byCode map[int]addition
}{byCode: map[int]addition{}}

func addedCode(code int) (addition, bool) {
	additions.Lock()
	defer additions.Unlock()
	a, ok := additions.byCode[code]
	return a, ok
}

// change edits the additions, and keeps MPI_LASTUSEDCODE the largest class.
func change(edit func(map[int]addition) error) error {
	additions.Lock()
	defer additions.Unlock()
	err, largest := edit(additions.byCode), handle.MPI_ERR_LASTCODE
	for _, a := range additions.byCode {
		largest = max(largest, a.class)
	}
	lastUsedCode.Word = largest
	return err
}

func unusedCode(all map[int]addition) int {
	code := handle.MPI_ERR_LASTCODE
	for used := range all {
		code = max(code, used)
	}
	return code + 1
}

func notAdded(code int, what string) error {
	return fault.New(fault.Arg, "%d is not an error %s that the program has added", code, what)
}

func (c *call) AddErrorClass() (class int, err error) {
	err = change(func(all map[int]addition) error {
		class = unusedCode(all)
		all[class] = addition{class: class}
		return nil
	})
	return class, err
}

func (c *call) AddErrorCode(class int) (code int, err error) {
	if own, err := c.ErrorClass(class); err != nil || own != class {
		return 0, fault.New(fault.Arg, "%d is not an error class", class)
	}
	err = change(func(all map[int]addition) error {
		code = unusedCode(all)
		all[code] = addition{class: class}
		return nil
	})
	return code, err
}

func (c *call) AddErrorString(code int, text string) error {
	if len(text) > handle.MPI_MAX_ERROR_STRING {
		return fault.New(fault.Arg, "the string has %d characters, and may have %d", len(text), handle.MPI_MAX_ERROR_STRING)
	}
	return change(func(all map[int]addition) error {
		a, ok := all[code]
		if !ok {
			return notAdded(code, "code")
		}
		all[code] = addition{a.class, text}
		return nil
	})
}

func (c *call) RemoveErrorString(code int) error {
	if a, ok := addedCode(code); ok && a.text == "" {
		return fault.New(fault.Arg, "error code %d has no string", code)
	}
	return c.AddErrorString(code, "")
}

func (c *call) RemoveErrorCode(code int) error   { return removeAddition(code, "code") }
func (c *call) RemoveErrorClass(class int) error { return removeAddition(class, "class") }

func removeAddition(code int, what string) error {
	return change(func(all map[int]addition) error {
		a, ok := all[code]
		if !ok || (a.class == code) != (what == "class") {
			return notAdded(code, what)
		}
		if a.text != "" {
			return fault.New(fault.Other, "error %s %d still has a string: remove that first", what, code)
		}
		for other, b := range all {
			if b.class == code && other != code {
				return fault.New(fault.Other, "error class %d still has the code %d: remove that first", code, other)
			}
		}
		delete(all, code)
		return nil
	})
}
