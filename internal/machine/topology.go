package machine

import (
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/tutti-mpi/tutti/internal/settings"
)

// Topology tells how a set of CPUs is grouped. It reads only what it is asked.
type Topology struct {
	Root fs.FS // holds sys/
	CPUs []int // in order
}

// Parts divides the CPUs into the parts of one level, such as cores, in the order
// of their first CPUs. Where the kernel does not say, each CPU is its own core and
// the whole machine is one part of every larger level.
func (t Topology) Parts(level settings.Level) (parts [][]int) {
	for left := slices.Clone(t.CPUs); len(left) > 0; {
		first := left[0]
		list := t.sharing(level, first)
		whole := list == "" && level != settings.Thread && level != settings.Core
		siblings := ParseList(list)
		var part []int
		left = slices.DeleteFunc(left, func(cpu int) bool {
			member := whole || cpu == first || slices.Contains(siblings, cpu)
			if member {
				part = append(part, cpu)
			}
			return member
		})
		parts = append(parts, part)
	}
	return parts
}

// Within reports whether the CPUs are all in one part of a level, and returns the first CPU of that whole part.
func (t Topology) Within(level settings.Level) (first int, within bool) {
	if len(t.Parts(level)) != 1 {
		return 0, false
	}
	list := t.sharing(level, t.CPUs[0])
	if list == "" && (level == settings.Thread || level == settings.Core) {
		return t.CPUs[0], true
	}
	_, _ = fmt.Sscanf(list, "%d", &first) // without a list it is the whole machine
	return first, true
}

// sharing returns the kernel's list of the CPUs in the same part as cpu.
func (t Topology) sharing(level settings.Level, cpu int) string {
	dir := "sys/devices/system/cpu/cpu" + strconv.Itoa(cpu)
	switch level {
	case settings.Core:
		return read(t.Root, dir+"/topology/thread_siblings_list")
	case settings.Package:
		return read(t.Root, dir+"/topology/core_siblings_list")
	case settings.NUMA:
		if nodes, _ := fs.Glob(t.Root, dir+"/node[0-9]*"); len(nodes) > 0 {
			return read(t.Root, nodes[0]+"/cpulist")
		}
	case settings.L2Cache, settings.L3Cache:
		caches, _ := fs.Glob(t.Root, dir+"/cache/index*")
		for _, cache := range caches {
			if "l"+read(t.Root, cache+"/level")+"cache" == level.String() {
				return read(t.Root, cache+"/shared_cpu_list")
			}
		}
	}
	return ""
}

// ParseList reads a list of CPUs such as "0-3,8".
func ParseList(list string) (cpus []int) {
	for span := range strings.SplitSeq(list, ",") {
		first, last, ranged := strings.Cut(span, "-")
		if !ranged {
			last = first
		}
		low, err := strconv.Atoi(first)
		for high, _ := strconv.Atoi(last); err == nil && low <= min(high, MaxCPUs-1); low++ {
			cpus = append(cpus, low)
		}
	}
	return cpus
}

// List writes CPUs as the kernel does, such as "0-3,8".
func List(cpus []int) string {
	cpus = slices.Sorted(slices.Values(cpus))
	var spans []string
	for len(cpus) > 0 {
		n := 1
		for n < len(cpus) && cpus[n] == cpus[0]+n {
			n++
		}
		if n == 1 {
			spans = append(spans, strconv.Itoa(cpus[0]))
		} else {
			spans = append(spans, fmt.Sprintf("%d-%d", cpus[0], cpus[n-1]))
		}
		cpus = cpus[n:]
	}
	return strings.Join(spans, ",")
}
