package mpi

import (
	"reflect"
	"strings"
	"unicode"
)

// callName turns the linker's name of one of this package's exported functions or methods
// into one such as "mpi.Send", and that of any other function into "".
func callName(function string) string {
	name, ours := strings.CutPrefix(function, reflect.TypeFor[Comm]().PkgPath()+".")
	if !ours {
		return ""
	}
	name = strings.TrimSuffix(name, "[...]")
	name = name[strings.LastIndex(name, ".")+1:]
	if name == "" || !unicode.IsUpper(rune(name[0])) {
		return ""
	}
	return "mpi." + name
}
