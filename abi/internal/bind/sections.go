package bind

import (
	"sync"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// section is a contiguous copy of a Fortran array section with gaps. It lives as long as a call or its request needs
// it.
type section struct {
	first  uintptr
	layout *datatype.Type
	memory []byte // holds the copy
	copy   uintptr
	before []byte // what the copy held at the start, if the call may write to it
}

// sections are those whose call has not yet returned, by the address of their copy.
var sections sync.Map

func (s *section) bytes() []byte { return raw.Bytes(s.copy, s.layout.Size()) }

func (s *section) copyIn() {
	s.layout.Pack(s.copy, s.first, 0, s.layout.Size())
	copy(s.before, s.bytes())
}

// copyOut writes back only what has changed: another request may be filling the rest of the section.
func (s *section) copyOut() {
	now := s.bytes()
	for from := 0; from < len(s.before); from++ {
		to := from
		for to < len(now) && now[to] != s.before[to] {
			to++
		}
		if to > from {
			s.layout.Unpack(s.first, s.copy+uintptr(from), from, to-from)
			from += copy(s.before[from:], now[from:to])
		}
	}
}

func (c *call) SectionCopy(first uintptr, size int, extents, strides []int, written bool) (uintptr, error) {
	layout, err := datatype.Contiguous(size, datatype.Byte)
	for dim := 0; dim < len(extents) && err == nil; dim++ {
		layout, err = datatype.Hvector(extents[dim], 1, strides[dim], layout)
	}
	if err != nil {
		return 0, err
	}
	s := &section{first: first, layout: layout}
	s.memory, s.copy = buffer.Scratch(layout.Size())
	if written {
		s.before = make([]byte, layout.Size())
	}
	s.copyIn()
	sections.Store(s.copy, s)
	handle.Sections.Add(1)
	return s.copy, nil
}

// SectionReturn ends the call that used a copy. If that call has created a request, the request takes the copy over.
func (c *call) SectionReturn(copied uintptr, h handle.Handle) error {
	found, _ := sections.LoadAndDelete(copied)
	handle.Sections.Add(-1)
	s := found.(*section)
	q, err := request(h)
	if q.Null() || q.ID() == engine.AlwaysComplete {
		s.copyOut()
		buffer.DiscardScratch(s.memory)
		buffer.DiscardScratch(s.before)
		return err
	}
	return process().Surround(&q, s.copyIn, s.copyOut)
}
