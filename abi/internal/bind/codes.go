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
	class, codes int
	text         string
}

// additions are numbered from just above MPI_ERR_LASTCODE.
var additions = struct {
	sync.Mutex
	byCode  map[int]addition
	last    int
	classes []int // in rising order, with some that have been removed, but not as the last
}{byCode: map[int]addition{}}

func addedCode(code int) (addition, bool) {
	additions.Lock()
	defer additions.Unlock()
	a, ok := additions.byCode[code]
	return a, ok
}

func change(edit func(map[int]addition) error) error {
	additions.Lock()
	defer additions.Unlock()
	return edit(additions.byCode)
}

func notAdded(code int, what string) error {
	return fault.New(fault.Arg, "%d is not an error %s that the program has added", code, what)
}

// countCodes changes how many codes a class has, if it is an added one.
func countCodes(all map[int]addition, class, by int) {
	if a, ok := all[class]; ok {
		a.codes += by
		all[class] = a
	}
}

func (c *call) AddErrorClass() (class int, err error) {
	err = change(func(all map[int]addition) error {
		additions.last++
		class = additions.last
		additions.classes = append(additions.classes, class)
		all[class], lastUsedCode.Word = addition{class: class}, class
		return nil
	})
	return class, err
}

func (c *call) AddErrorCode(class int) (code int, err error) {
	if own, err := c.ErrorClass(class); err != nil || own != class {
		return 0, fault.New(fault.Arg, "%d is not an error class", class)
	}
	err = change(func(all map[int]addition) error {
		additions.last++
		code = additions.last
		all[code] = addition{class: class}
		countCodes(all, class, 1)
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
		all[code] = addition{a.class, a.codes, text}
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
		if a.codes > 0 {
			return fault.New(fault.Other, "error class %d still has %d codes: remove those first", code, a.codes)
		}
		delete(all, code)
		countCodes(all, a.class, -1)
		if code == lastUsedCode.Word {
			lastUsedCode.Word = largestClass()
		}
		return nil
	})
}

// largestClass wants the lock of the additions.
func largestClass() int {
	for ; len(additions.classes) > 0; additions.classes = additions.classes[:len(additions.classes)-1] {
		class := additions.classes[len(additions.classes)-1]
		if _, kept := additions.byCode[class]; kept {
			return class
		}
	}
	return lastCode()
}
