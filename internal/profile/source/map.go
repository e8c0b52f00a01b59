package source

import (
	"slices"

	"github.com/tutti-mpi/tutti/internal/procfs"
)

// Map is where a process has mapped the code of its program and libraries. It stays valid after the process has ended.
type Map []procfs.Mapping

// MapOf reads a process's map. It is empty if the process has ended, or may not be inspected.
func MapOf(pid int) Map {
	p, _ := procfs.Find(pid)
	return slices.Clone(slices.DeleteFunc(p.Mappings(), func(m procfs.Mapping) bool { return !m.Executable || m.Path == "" }))
}

// Has reports whether the map has the code that a return address belongs to.
func (m Map) Has(addr uintptr) bool { return m.index(addr) >= 0 }

func (m Map) index(addr uintptr) int {
	return slices.IndexFunc(m, func(r procfs.Mapping) bool { return r.Has(addr - 1) }) // the call comes before its return address
}
