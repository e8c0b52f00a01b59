package gocall

import (
	"strings"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// newError formats copies of the arguments. If they escaped, the callers of Errorf would have to allocate them.
//
//go:noinline
func newError(class fault.Class, format string, args []any) error {
	copies := make([]any, len(args))
	for i, arg := range args {
		switch value := arg.(type) {
		case int:
			copies[i] = value
		case uintptr:
			copies[i] = value
		case string:
			copies[i] = strings.Clone(value)
		default:
			panic("gocall.Errorf takes only ints, uintptrs and strings: " + format)
		}
	}
	return fault.New(class, format, copies...)
}
