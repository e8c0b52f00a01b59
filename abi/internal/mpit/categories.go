package mpit

import (
	"strings"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/group"
)

// Enum names the numbers from 0 up.
type Enum struct {
	name  string
	items []string
}

// The enumerations' handles. The first is that of a boolean. Then each event has one that names its elements.
const (
	boolEnum   = 0x1000
	eventEnums = boolEnum + 1
)

func listEnumerations() []Enum {
	all := []Enum{{"switch", []string{"off", "on"}}}
	for _, e := range catalog.events {
		all = append(all, Enum{e.name, e.elements[:]})
	}
	return all
}

// EnumOf returns the enumeration that h names.
func EnumOf(h int) (*Enum, error) {
	if e, err := byIndex(catalog.enums, h-boolEnum); err == nil {
		return e, nil
	}
	return nil, fault.ToolInvalidHandle
}

// EnumGetInfo implements MPI_T_enum_get_info.
func EnumGetInfo(e *Enum, name uintptr, length *int32) (int, error) {
	returnString(e.name, name, length)
	return len(e.items), nil
}

// EnumGetItem implements MPI_T_enum_get_item.
func EnumGetItem(e *Enum, index int, name uintptr, length *int32) (int, error) {
	item, err := byIndex(e.items, index)
	if err == nil {
		returnString(*item, name, length)
	}
	return index, err
}

// Category holds indices into the catalog's lists.
type Category struct {
	entry
	cvars, pvars, events, categories []int
}

func listCategories() []Category {
	general := Category{entry: entry{"settings", "the settings that ranks read"}, categories: []int{1}}
	algorithms := Category{entry: entry{"algorithms", "the settings that force a collective's algorithm"}}
	pvars := Category{entry: entry{"counters", "what the profiler counts"}, pvars: group.Consecutive(0, len(catalog.pvars))}
	events := Category{entry: entry{"events", "what a tool can be told of"}, events: group.Consecutive(0, len(catalog.events))}
	for i, v := range catalog.cvars {
		if strings.HasSuffix(v.name, "_algorithm") {
			algorithms.cvars = append(algorithms.cvars, i)
		} else {
			general.cvars = append(general.cvars, i)
		}
	}
	return []Category{general, algorithms, pvars, events}
}

// CategoryAt returns the category with an index.
func CategoryAt(index int) (*Category, error) { return byIndex(catalog.categories, index) }

// CategoryGetNum implements MPI_T_category_get_num.
func CategoryGetNum() (int, error) { return len(catalog.categories), nil }

// CategoryGetIndex implements MPI_T_category_get_index.
func CategoryGetIndex(name string) (int, error) { return indexOf(catalog.categories, name) }

// CategoryChanged always gives the same number, since the catalog never changes.
func CategoryChanged() (int, error) { return 0, nil }

// CategoryGetInfo implements MPI_T_category_get_info.
func CategoryGetInfo(k *Category, name uintptr, nameLen *int32, help uintptr, helpLen *int32) (cvars, pvars, categories int, err error) {
	k.describe(name, nameLen, help, helpLen)
	return len(k.cvars), len(k.pvars), len(k.categories), nil
}

// CategoryGetNumEvents implements MPI_T_category_get_num_events.
func CategoryGetNumEvents(k *Category) (int, error) { return len(k.events), nil }

// CategoryGetCvars implements MPI_T_category_get_cvars.
func CategoryGetCvars(k *Category) ([]int, error) { return k.cvars, nil }

// CategoryGetPvars implements MPI_T_category_get_pvars.
func CategoryGetPvars(k *Category) ([]int, error) { return k.pvars, nil }

// CategoryGetEvents implements MPI_T_category_get_events.
func CategoryGetEvents(k *Category) ([]int, error) { return k.events, nil }

// CategoryGetCategories implements MPI_T_category_get_categories.
func CategoryGetCategories(k *Category) ([]int, error) { return k.categories, nil }
