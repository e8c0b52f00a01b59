// Package fault holds MPI's error classes and the error type that carries one. Start at New.
package fault

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"syscall"
)

// Error is a failure of a known class, with a message that gives the values that caused it.
type Error struct {
	Class  Class
	Detail string
}

// New returns an error of the class. The detail should name the offending values.
func New(class Class, format string, args ...any) error {
	return &Error{Class: class, Detail: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Class.Error() + ": " + e.Detail }

// Unwrap lets errors.Is compare an error with a Class.
func (e *Error) Unwrap() error { return e.Class }

// ClassOf returns Success for nil, and Other for an error that has no class.
func ClassOf(err error) Class {
	if err == nil {
		return Success
	}
	class := Other
	errors.As(err, &class)
	return class
}

// NeedsRecovery reports whether an error comes from a death or a revocation.
func NeedsRecovery(err error) bool {
	return errors.Is(err, ProcFailed) || errors.Is(err, ProcFailedPending) || errors.Is(err, Revoked)
}

// Printable returns a name from the user's program with '?' in place of each unprintable character.
func Printable(name string) string {
	return strings.Map(func(r rune) rune {
		if !strconv.IsPrint(r) {
			return '?'
		}
		return r
	}, name)
}

// RetryEINTR repeats a system call for as long as one of the program's signals interrupts it.
func RetryEINTR(call func() error) error {
	for {
		if err := call(); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}
