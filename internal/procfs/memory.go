package procfs

import (
	"fmt"
	"os"
	"strings"
)

// Mapping is a range of a process's addresses.
type Mapping struct {
	Start, End uintptr
	Shared     bool
}

// Has reports whether an address is in the range.
func (m Mapping) Has(addr uintptr) bool { return m.Start <= addr && addr < m.End }

// MappingAt returns the mapping that holds an address, or an empty one.
func (p Process) MappingAt(addr uintptr) Mapping {
	text, _ := os.ReadFile(p.shared("maps"))
	for line := range strings.Lines(string(text)) {
		var m Mapping
		var access string
		if _, err := fmt.Sscanf(line, "%x-%x %s", &m.Start, &m.End, &access); err == nil && m.Has(addr) {
			m.Shared = strings.HasSuffix(access, "s")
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
