// Package fault holds MPI's error classes and the error type that carries one. Start at New.
package fault

import (
	"errors"
	"fmt"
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
