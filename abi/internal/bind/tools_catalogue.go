package bind

import (
	"strings"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// enumeration names the numbers from 0 up.
type enumeration struct {
	name  string
	items []string
}

// The enumerations' handles: that of a switch, and then one for the elements of each event.
const (
	switchEnum = 0x1000
	eventEnums = switchEnum + 1
)

func listEnumerations() []enumeration {
	all := []enumeration{{"switch", []string{"off", "on"}}}
	for _, e := range tools.events {
		all = append(all, enumeration{e.name, e.elements[:]})
	}
	return all
}

func (c *call) TEnumGetInfo(token int, name uintptr, room *int32) (int, error) {
	e, err := listed(tools.enums, token-switchEnum)
	if err != nil {
		return 0, fault.ToolInvalidHandle
	}
	giveText(e.name, name, room)
	return len(e.items), nil
}

func (c *call) TEnumGetItem(token, index int, name uintptr, room *int32) (int, error) {
	e, err := listed(tools.enums, token-switchEnum)
	if err != nil {
		return 0, fault.ToolInvalidHandle
	}
	item, err := listed(e.items, index)
	if err == nil {
		giveText(*item, name, room)
	}
	return index, err
}

// category holds indices into the catalogue's lists.
type category struct {
	entry
	controls, counters, events, categories []int
}

func listCategories() []category {
	general := category{entry: entry{"settings", "the settings that ranks read"}, categories: []int{1}}
	algorithms := category{entry: entry{"algorithms", "the settings that force a collective's algorithm"}}
	counters := category{entry: entry{"counters", "what the profiler counts"}}
	events := category{entry: entry{"events", "what a tool can be told of"}}
	for i, v := range tools.controls {
		if strings.HasSuffix(v.name, "_algorithm") {
			algorithms.controls = append(algorithms.controls, i)
		} else {
			general.controls = append(general.controls, i)
		}
	}
	for i := range tools.counters {
		counters.counters = append(counters.counters, i)
	}
	for i := range tools.events {
		events.events = append(events.events, i)
	}
	return []category{general, algorithms, counters, events}
}

func (c *call) TCategoryGetNum() (int, error)              { return len(tools.categories), nil }
func (c *call) TCategoryGetIndex(name string) (int, error) { return named(tools.categories, name) }

// TCategoryChanged always gives the same number, since the catalogue never changes.
func (c *call) TCategoryChanged() (int, error) { return 0, nil }

func (c *call) TCategoryGetInfo(index int, name uintptr, nameRoom *int32, help uintptr, helpRoom *int32) (controls, counters, categories int, err error) {
	k, err := listed(tools.categories, index)
	if err == nil {
		k.describe(name, nameRoom, help, helpRoom)
	}
	return len(k.controls), len(k.counters), len(k.categories), err
}

func (c *call) TCategoryGetNumEvents(index int) (int, error) {
	events, err := c.TCategoryGetEvents(index)
	return len(events), err
}

func (c *call) TCategoryGetCvars(index int) ([]int, error) {
	k, err := listed(tools.categories, index)
	return k.controls, err
}

func (c *call) TCategoryGetPvars(index int) ([]int, error) {
	k, err := listed(tools.categories, index)
	return k.counters, err
}

func (c *call) TCategoryGetEvents(index int) ([]int, error) {
	k, err := listed(tools.categories, index)
	return k.events, err
}

func (c *call) TCategoryGetCategories(index int) ([]int, error) {
	k, err := listed(tools.categories, index)
	return k.categories, err
}
