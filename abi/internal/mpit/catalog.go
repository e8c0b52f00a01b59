package mpit

import (
	"slices"

	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/fault"
)

// catalog is all that a tool can list. The first MPI_T_init_thread builds it, and it never changes.
var catalog struct {
	cvars      []Cvar
	pvars      []Pvar
	events     []event
	enums      []Enum
	categories []Category
}

func buildCatalog() {
	catalog.cvars = listCvars()
	catalog.pvars = listPvars()
	catalog.events = listEvents()
	catalog.enums = listEnumerations()
	catalog.categories = listCategories()
}

// entry is the name and description of an item in the catalog.
type entry struct{ name, help string }

func (e entry) entryName() string { return e.name }

// describe stores the name and the description in the tool's buffers.
func (e entry) describe(name uintptr, nameLen *int32, help uintptr, helpLen *int32) {
	returnString(e.name, name, nameLen)
	returnString(e.help, help, helpLen)
}

// returnString follows MPI_T's convention for strings. It stores as much as fits and sets length to
// that, with the terminator. Without a buffer, it sets length to what the whole string needs.
func returnString(text string, to uintptr, length *int32) {
	switch {
	case length == nil:
	case to == 0 || *length <= 0:
		*length = int32(len(text) + 1)
	default:
		*length = min(*length, int32(len(text)+1))
		program.StoreString(to, int(*length), text)
	}
}

// byIndex returns an item of a list.
func byIndex[T any](list []T, index int) (*T, error) {
	if uint(index) >= uint(len(list)) {
		return nil, fault.ToolInvalidIndex
	}
	return &list[index], nil
}

func indexOf[T interface{ entryName() string }](list []T, name string) (int, error) {
	if i := slices.IndexFunc(list, func(t T) bool { return t.entryName() == name }); i >= 0 {
		return i, nil
	}
	return 0, fault.ToolInvalidName
}
