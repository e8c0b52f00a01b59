package bind

import (
	"strconv"
	"sync"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/fault"
)

// literalCode is an error code that the call returns unchanged, such as one from a callback.
type literalCode int

func (g literalCode) Error() string { return "a callback returned error code " + strconv.Itoa(int(g)) }

func asError(code int) error {
	if code == handle.MPI_SUCCESS {
		return nil
	}
	return literalCode(code)
}

// userError is an error class or code that the program has added.
type userError struct {
	class int // for a class, its own number
	codes int // in a class, how many codes it has
	text  string
}

// userErrors are numbered from just above MPI_ERR_LASTCODE.
var userErrors = struct {
	sync.Mutex
	byCode  map[int]*userError
	last    int
	classes []int // in rising order; may still hold removed classes, except as its last
}{byCode: map[int]*userError{}}

// lastCode returns the last of the core's own error codes, which is at least the program's MPI_ERR_LASTCODE.
func lastCode() int { return int(program.Front.LastCode) }

func findUserError(code int) (userError, bool) {
	userErrors.Lock()
	defer userErrors.Unlock()
	if a, ok := userErrors.byCode[code]; ok {
		return *a, true
	}
	return userError{}, false
}

func notAdded(code int, what string) error {
	return fault.New(fault.Arg, "%d is not an error %s that the program has added", code, what)
}

// countCodes changes the number of codes in a class, if the program has added that class. The caller holds the lock.
func countCodes(class, by int) {
	if a, ok := userErrors.byCode[class]; ok {
		a.codes += by
	}
}

func (c *call) AddErrorClass() (int, error) {
	userErrors.Lock()
	defer userErrors.Unlock()
	userErrors.last++
	class := userErrors.last
	userErrors.classes = append(userErrors.classes, class)
	userErrors.byCode[class] = &userError{class: class}
	handle.LastUsedCode.Word = class
	return class, nil
}

func (c *call) AddErrorCode(class int) (int, error) {
	if own, err := c.ErrorClass(class); err != nil || own != class {
		return 0, fault.New(fault.Arg, "%d is not an error class", class)
	}
	userErrors.Lock()
	defer userErrors.Unlock()
	userErrors.last++
	userErrors.byCode[userErrors.last] = &userError{class: class}
	countCodes(class, 1)
	return userErrors.last, nil
}

func (c *call) AddErrorString(code int, text string) error {
	if limit := int(program.Front.MaxErrorString); len(text) > limit {
		return fault.New(fault.Arg, "the string has %d characters, and may have %d", len(text), limit)
	}
	userErrors.Lock()
	defer userErrors.Unlock()
	a, ok := userErrors.byCode[code]
	if !ok {
		return notAdded(code, "code")
	}
	a.text = text
	return nil
}

func (c *call) RemoveErrorString(code int) error {
	if a, ok := findUserError(code); ok && a.text == "" {
		return fault.New(fault.Arg, "error code %d has no string", code)
	}
	return c.AddErrorString(code, "")
}

func (c *call) RemoveErrorCode(code int) error   { return removeUserError(code, "code") }
func (c *call) RemoveErrorClass(class int) error { return removeUserError(class, "class") }

func removeUserError(code int, what string) error {
	userErrors.Lock()
	defer userErrors.Unlock()
	a, ok := userErrors.byCode[code]
	if !ok || (a.class == code) != (what == "class") {
		return notAdded(code, what)
	}
	if a.text != "" {
		return fault.New(fault.Other, "error %s %d still has a string: remove that first", what, code)
	}
	if a.codes > 0 {
		return fault.New(fault.Other, "error class %d still has %d codes: remove those first", code, a.codes)
	}
	delete(userErrors.byCode, code)
	countCodes(a.class, -1)
	if code == handle.LastUsedCode.Word {
		handle.LastUsedCode.Word = largestClass()
	}
	return nil
}

// largestClass returns the value of MPI_LASTUSEDCODE. The caller holds the lock.
func largestClass() int {
	for ; len(userErrors.classes) > 0; userErrors.classes = userErrors.classes[:len(userErrors.classes)-1] {
		class := userErrors.classes[len(userErrors.classes)-1]
		if userErrors.byCode[class] != nil {
			return class
		}
	}
	return lastCode()
}
