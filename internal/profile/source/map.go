package source

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// Map is where a process has its code. It stays good after the process has ended.
type Map []mapping

type mapping struct {
	start, end uintptr
	offset     uint64
	path       string
}

// MapOf reads a process's map. It is empty if the process is not to be seen.
// Package procfs would add its regular expressions to every start of the launcher.
func MapOf(pid int) (m Map) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid)) // it may just have ended
	for line := range strings.Lines(string(text)) {
		var r mapping
		var access string
		if head, path, _ := strings.Cut(line, " /"); path != "" && strings.Contains(head, "x") {
			r.path = "/" + strings.TrimSuffix(path, "\n")
			if _, err := fmt.Sscanf(head, "%x-%x %s %x", &r.start, &r.end, &access, &r.offset); err == nil {
				m = append(m, r)
			}
		}
	}
	return m
}

// Has reports whether the map has the code that a return address belongs to.
func (m Map) Has(addr uintptr) bool { return m.index(addr) >= 0 }

func (m Map) index(addr uintptr) int {
	return slices.IndexFunc(m, func(r mapping) bool { return r.start < addr && addr <= r.end })
}
