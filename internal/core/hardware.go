package core

import (
	"os"
	"strings"

	"github.com/tutti-mpi/tutti/internal/machine"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// Resource is a kind of hardware, under the name that programs know from other MPIs.
type Resource struct {
	Name  string
	level settings.Level
}

const resourceScheme = "hwloc://"

// Resources lists them, from the largest down.
var Resources = [...]Resource{
	{resourceScheme + "Machine", settings.None}, {resourceScheme + "Package", settings.Package},
	{resourceScheme + "NUMANode", settings.NUMA}, {resourceScheme + "L3Cache", settings.L3Cache},
	{resourceScheme + "L2Cache", settings.L2Cache}, {resourceScheme + "Core", settings.Core}, {resourceScheme + "PU", settings.Thread},
}

// ResourceNamed takes a name in any case, with or without its scheme. It returns nil for an unknown one.
func ResourceNamed(name string) *Resource {
	if name == "mpi_shared_memory" {
		return &Resources[0]
	}
	for i, r := range Resources {
		if strings.EqualFold(r.Name, name) || strings.EqualFold(r.Name, resourceScheme+name) {
			return &Resources[i]
		}
	}
	return nil
}

// Instance numbers the one of its node that the calling thread is confined to, or is Undefined if there is none.
func (r *Resource) Instance() int {
	if r == nil {
		return Undefined
	}
	cpus, _ := machine.Allowed() // without them it is confined to nothing
	if first, confined := (machine.Topology{Root: os.DirFS("/"), CPUs: cpus}).Within(r.level); confined {
		return first
	}
	return Undefined
}

// SplitByResource is Split by the ranks that are confined to the same instance. Any other, or one that gives nil, gets nil.
func (c *Comm) SplitByResource(r *Resource, key int, caller uintptr) (*Comm, error) {
	color := r.Instance()
	node, err := c.SplitShared(color != Undefined, key, caller)
	if node == nil {
		return nil, err
	}
	defer node.Release()
	return node.Split(color, 0, caller)
}

// SplitByLargest is SplitByResource for the largest that does not hold all the ranks, and returns that too.
func (c *Comm) SplitByLargest(key int, caller uintptr) (*Comm, *Resource, error) {
	node, err := c.SplitShared(true, key, caller)
	if node == nil || node.whole().Size() < c.whole().Size() {
		return node, &Resources[0], err
	}
	defer node.Release()
	for i := 1; i < len(Resources); i++ { // if one rank finds all the others with it, each does
		part, err := node.Split(Resources[i].Instance(), 0, caller)
		if part == nil || part.whole().Size() < c.whole().Size() {
			return part, &Resources[i], err
		}
		part.Release()
	}
	return nil, nil, nil
}
