package mpit

import (
	"strings"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// enumeration names the numbers from 0 up.
type enumeration struct {
	name  string
	items []string
}

// The enumerations' handles. The first is that of a boolean. Then each event has one that names its elements.
const (
	boolEnum   = 0x1000
	eventEnums = boolEnum + 1
)

func listEnumerations() []enumeration {
	all := []enumeration{{"switch", []string{"off", "on"}}}
	for _, e := range catalog.events {
		all = append(all, enumeration{e.name, e.elements[:]})
	}
	return all
}

// EnumGetInfo implements MPI_T_enum_get_info.
func EnumGetInfo(h int, name uintptr, length *int32) (int, error) {
	e, err := byIndex(catalog.enums, h-boolEnum)
	if err != nil {
		return 0, fault.ToolInvalidHandle
	}
	returnString(e.name, name, length)
	return len(e.items), nil
}

// EnumGetItem implements MPI_T_enum_get_item.
func EnumGetItem(h, index int, name uintptr, length *int32) (int, error) {
	e, err := byIndex(catalog.enums, h-boolEnum)
	if err != nil {
		return 0, fault.ToolInvalidHandle
	}
	item, err := byIndex(e.items, index)
	if err == nil {
		returnString(*item, name, length)
	}
	return index, err
}

// category holds indices into the catalog's lists.
type category struct {
	entry
	cvars, pvars, events, categories []int
}

func listCategories() []category {
	general := category{entry: entry{"settings", "the settings that ranks read"}, categories: []int{1}}
	algorithms := category{entry: entry{"algorithms", "the settings that force a collective's algorithm"}}
	pvars := category{entry: entry{"counters", "what the profiler counts"}}
	events := category{entry: entry{"events", "what a tool can be told of"}}
	for i, v := range catalog.cvars {
		if strings.HasSuffix(v.name, "_algorithm") {
			algorithms.cvars = append(algorithms.cvars, i)
		} else {
			general.cvars = append(general.cvars, i)
		}
	}
	for i := range catalog.pvars {
		pvars.pvars = append(pvars.pvars, i)
	}
	for i := range catalog.events {
		events.events = append(events.events, i)
	}
	return []category{general, algorithms, pvars, events}
}

// CategoryGetNum implements MPI_T_category_get_num.
func CategoryGetNum() (int, error) { return len(catalog.categories), nil }

// CategoryGetIndex implements MPI_T_category_get_index.
func CategoryGetIndex(name string) (int, error) { return indexOf(catalog.categories, name) }

// CategoryChanged always gives the same number, since the catalog never changes.
func CategoryChanged() (int, error) { return 0, nil }

// CategoryGetInfo implements MPI_T_category_get_info.
func CategoryGetInfo(index int, name uintptr, nameLen *int32, help uintptr, helpLen *int32) (cvars, pvars, categories int, err error) {
	k, err := byIndex(catalog.categories, index)
	if err == nil {
		k.describe(name, nameLen, help, helpLen)
	}
	return len(k.cvars), len(k.pvars), len(k.categories), err
}

// CategoryGetNumEvents implements MPI_T_category_get_num_events.
func CategoryGetNumEvents(index int) (int, error) {
	events, err := CategoryGetEvents(index)
	return len(events), err
}

// CategoryGetCvars implements MPI_T_category_get_cvars.
func CategoryGetCvars(index int) ([]int, error) {
	k, err := byIndex(catalog.categories, index)
	return k.cvars, err
}

// CategoryGetPvars implements MPI_T_category_get_pvars.
func CategoryGetPvars(index int) ([]int, error) {
	k, err := byIndex(catalog.categories, index)
	return k.pvars, err
}

// CategoryGetEvents implements MPI_T_category_get_events.
func CategoryGetEvents(index int) ([]int, error) {
	k, err := byIndex(catalog.categories, index)
	return k.events, err
}

// CategoryGetCategories implements MPI_T_category_get_categories.
func CategoryGetCategories(index int) ([]int, error) {
	k, err := byIndex(catalog.categories, index)
	return k.categories, err
}
