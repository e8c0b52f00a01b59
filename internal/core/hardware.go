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

// Resources lists the kinds of hardware, from the largest down.
var Resources = [...]Resource{
	{resourceScheme + "Machine", settings.None}, {resourceScheme + "Package", settings.Package},
	{resourceScheme + "NUMANode", settings.NUMA}, {resourceScheme + "L3Cache", settings.L3Cache},
	{resourceScheme + "L2Cache", settings.L2Cache}, {resourceScheme + "Core", settings.Core}, {resourceScheme + "PU", settings.Thread},
}

// ResourceNamed returns the resource with a name, given in any case and with or without its scheme, or nil.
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

// Instance returns a number, unique within the node, for the instance of the resource that the calling thread is
// confined to. It returns Undefined if there is none, or r is nil.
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

// SplitByResource splits a communicator into groups that are confined to one instance of a resource. A rank that is not
// so confined, or gives nil, gets nil.
func (c *Comm) SplitByResource(r *Resource, key int, caller uintptr) (*Comm, error) {
	color := r.Instance()
	node, err := c.SplitShared(color != Undefined, key, caller)
	if node == nil {
		return nil, err
	}
	defer node.Release()
	return node.Split(color, 0, caller)
}

// SplitByLargest splits by the largest resource of which no instance holds all the ranks, and returns that resource too.
func (c *Comm) SplitByLargest(key int, caller uintptr) (*Comm, *Resource, error) {
	node, err := c.SplitShared(true, key, caller)
	if node == nil || node.Whole().Size() < c.Whole().Size() {
		return node, &Resources[0], err
	}
	defer node.Release()
	for i := 1; i < len(Resources); i++ { // all ranks go on together, since a part that holds them all is the same on each
		part, err := node.Split(Resources[i].Instance(), 0, caller)
		if part == nil || part.Whole().Size() < c.Whole().Size() {
			return part, &Resources[i], err
		}
		part.Release()
	}
	return nil, nil, nil
}
