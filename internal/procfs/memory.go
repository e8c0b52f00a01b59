package procfs

import (
	"fmt"
	"os"
	"strings"
)

// Mapping is a range of a process's addresses.
type Mapping struct {
	Start, End         uintptr
	Shared, Executable bool
	Path               string // of the mapped file, or ""
	Offset             uint64 // in that file
}

// Has reports whether an address is in the range.
func (m Mapping) Has(addr uintptr) bool { return m.Start <= addr && addr < m.End }

// Mappings lists the process's mappings. It returns none if the process has ended, or may not be inspected.
func (p Process) Mappings() (all []Mapping) {
	text, _ := os.ReadFile(p.shared("maps"))
	for line := range strings.Lines(string(text)) {
		var m Mapping
		var access string
		if _, err := fmt.Sscanf(line, "%x-%x %s %x", &m.Start, &m.End, &access, &m.Offset); err != nil {
			continue
		}
		m.Shared, m.Executable = strings.HasSuffix(access, "s"), strings.Contains(access, "x")
		if at := strings.Index(line, " /"); at >= 0 {
			m.Path = strings.TrimSuffix(line[at+1:], "\n")
		}
		all = append(all, m)
	}
	return all
}

// MappingAt returns the mapping that holds an address, or an empty one.
func (p Process) MappingAt(addr uintptr) Mapping {
	for _, m := range p.Mappings() {
		if m.Has(addr) {
			return m
		}
	}
	return Mapping{}
}

// Read returns some bytes of the process's memory.
func (p Process) Read(addr uint64, size int) ([]byte, error) {
	memory, err := os.Open(p.shared("mem"))
	if err != nil {
		return nil, err
	}
	defer memory.Close()
	data := make([]byte, size)
	_, err = memory.ReadAt(data, int64(addr))
	return data, err
}
