package main

import (
	"strings"

	"github.com/tutti-mpi/tutti/abi/internal/api"
)

// viewName returns the name of the struct through which package direct sees a function's frame.
func viewName(f api.Function) string {
	name := camel(f.Binding)
	return strings.ToLower(name[:1]) + name[1:] + "Args"
}

// viewField returns the declaration of an argument in that struct. Each argument takes one word of the frame.
func viewField(p api.Param) string {
	switch name := camel(p.Name); {
	case p.ByAddress() || p.Kind.Opaque:
		return name + " uintptr"
	case p.Handle():
		return name + " handle.Handle\n_ uint32"
	default:
		return name + " int"
	}
}
