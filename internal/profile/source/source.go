// Package source finds the line of a program that a return address belongs to. It is for the launcher: ranks do not load it.
package source

import (
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tutti-mpi/tutti/internal/procfs"
	"github.com/tutti-mpi/tutti/internal/rt/waitstate"
)

// Place is as much as is known of an address.
type Place struct {
	Function string // or else the file and offset of the code
	File     string
	Line     int
}

func (p Place) String() string {
	if p.File == "" {
		return p.Function
	}
	return fmt.Sprintf("%s:%d", filepath.Base(p.File), p.Line)
}

// Finder remembers the files that it has read. The zero Finder is ready, and goroutines may share one.
type Finder struct {
	mu     sync.Mutex
	files  map[string]*file
	places map[offsetIn]Place
}

type offsetIn struct {
	path   string
	offset uint64
}

// Find returns the place of the call that would return to addr.
func (f *Finder) Find(m Map, addr uintptr) Place {
	i := m.index(addr)
	if i < 0 {
		return Place{Function: "an unknown place"}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.files == nil {
		f.files, f.places = map[string]*file{}, map[offsetIn]Place{}
	}
	at := offsetIn{m[i].Path, uint64(addr-1-m[i].Start) + m[i].Offset}
	if _, known := f.places[at]; !known {
		if f.files[at.path] == nil {
			f.files[at.path] = read(at.path)
		}
		f.places[at] = f.files[at.path].find(at)
	}
	return f.places[at]
}

// file is what could be read of a program or library.
type file struct {
	segments []elf.ProgHeader
	symbols  []elf.Symbol
	debug    *dwarf.Data // or nil
}

func read(path string) *file {
	var f file
	binary, err := elf.Open(path)
	if err != nil {
		return &f
	}
	defer binary.Close()
	for _, p := range binary.Progs {
		f.segments = append(f.segments, p.ProgHeader)
	}
	// A stripped file lacks some of these.
	own, _ := binary.Symbols()
	exported, _ := binary.DynamicSymbols()
	f.debug, _ = binary.DWARF()
	f.symbols = append(own, exported...)
	return &f
}

func (f *file) find(at offsetIn) Place {
	place := Place{Function: fmt.Sprintf("%s+%#x", filepath.Base(at.path), at.offset)}
	i := slices.IndexFunc(f.segments, func(p elf.ProgHeader) bool { return p.Type == elf.PT_LOAD && at.offset-p.Off < p.Filesz })
	if i < 0 {
		return place
	}
	pc := at.offset - f.segments[i].Off + f.segments[i].Vaddr
	if i := slices.IndexFunc(f.symbols, func(s elf.Symbol) bool { return elf.ST_TYPE(s.Info) == elf.STT_FUNC && pc-s.Value < s.Size }); i >= 0 {
		place.Function = f.symbols[i].Name
	}
	if f.debug == nil {
		return place
	}
	if unit, err := f.debug.Reader().SeekPC(pc); err == nil {
		var entry dwarf.LineEntry
		if lines, _ := f.debug.LineReader(unit); lines != nil && seek(lines, pc, &entry) && entry.File != nil {
			place.File, place.Line = entry.File.Name, entry.Line
			f.leaveBinding(unit, lines.Files(), pc, &place)
		}
	}
	return place
}

// leaveBinding moves a place that lies in an inlined function of the Go binding's to where that is called.
func (f *file) leaveBinding(unit *dwarf.Entry, files []*dwarf.LineFile, pc uint64, place *Place) {
	const languageGo = 0x16
	if language, _ := unit.Val(dwarf.AttrLanguage).(int64); language != languageGo {
		return
	}
	scopes, origins := f.debug.Reader(), f.debug.Reader()
	scopes.Seek(unit.Offset)
	for scope, _ := scopes.Next(); scope != nil && scope.Tag != 0; scope, _ = scopes.Next() {
		ranges, _ := f.debug.Ranges(scope)
		if !slices.ContainsFunc(ranges, func(r [2]uint64) bool { return r[0] <= pc && pc < r[1] }) {
			scopes.SkipChildren()
			continue
		}
		origin, _ := scope.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
		file, _ := scope.Val(dwarf.AttrCallFile).(int64)
		line, inlined := scope.Val(dwarf.AttrCallLine).(int64)
		origins.Seek(origin)
		if function, _ := origins.Next(); inlined && function != nil && uint64(file) < uint64(len(files)) && files[file] != nil {
			if name, _ := function.Val(dwarf.AttrName).(string); strings.HasPrefix(name, waitstate.GoBinding) {
				place.File, place.Line = files[file].Name, int(line)
				return
			}
		}
	}
}

// seek finds the line entry for pc. LineReader.SeekPC gives up on a table whose sequences are out of order, as gcc's are when it moves main.
func seek(lines *dwarf.LineReader, pc uint64, found *dwarf.LineEntry) bool {
	*found = dwarf.LineEntry{EndSequence: true}
	for next := (dwarf.LineEntry{}); lines.Next(&next) == nil; *found = next {
		if !found.EndSequence && found.Address <= pc && pc < next.Address {
			return true
		}
	}
	return false
}

// Map is where a process has mapped the code of its program and libraries. It stays valid after the process has ended.
type Map []procfs.Mapping

// MapOf reads a process's map. It is empty if the process has ended, or may not be inspected.
func MapOf(pid int) Map {
	p, _ := procfs.Find(pid)
	return slices.Clone(slices.DeleteFunc(p.Mappings(), func(m procfs.Mapping) bool { return !m.Executable || m.Path == "" }))
}

// Has reports whether the map has the code that a return address belongs to.
func (m Map) Has(addr uintptr) bool { return m.index(addr) >= 0 }

func (m Map) index(addr uintptr) int {
	return slices.IndexFunc(m, func(r procfs.Mapping) bool { return r.Has(addr - 1) }) // the call comes before its return address
}
