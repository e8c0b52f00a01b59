// Package gocall is the one gate through which restricted Go calls ordinary Go.
//
// Restricted code runs both in direct calls and on goroutines. On a goroutine the gate is open. In a direct call it
// returns ErrDirect instead, which the code passes up like any error; the front then makes the call again through cgo.
// So one function can serve both routes, and keep its errors and its rare work beside its checks.
package gocall

import (
	"errors"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/ccall"
)

// ErrDirect says that a direct call has come to something that needs ordinary Go.
var ErrDirect = errors.New("a direct call cannot go on")

// Do calls f, which is ordinary Go, or returns ErrDirect. It does not keep f, so a closure costs no allocation.
// The audit of direct calls allows the indirect call in this function.
//
//go:noinline
func Do(f func() error) error {
	if ccall.InDirectCall() {
		return ErrDirect
	}
	return f()
}

// Errorf is fault.New, or returns ErrDirect. Each argument is an int, a uintptr or a string.
//
//go:noinline
func Errorf(class fault.Class, format string, args ...any) error {
	if ccall.InDirectCall() {
		return ErrDirect
	}
	return newError(class, format, args)
}
