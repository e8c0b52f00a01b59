// Package cancelflag lets a rank cancel a send to another on its node without the receiver's help, as MPI requires.
//
// An RTS that can be cancelled names a flag of the sender's in shared memory. The receiver flips it to match the message,
// the sender flips it to cancel, and the first to do so wins. The sender reuses the flag once no RTS names it.
package cancelflag

import (
	"sync/atomic"

	"github.com/tutti-mpi/tutti/internal/rt/arena"
	"github.com/tutti-mpi/tutti/internal/rt/layout"
	"github.com/tutti-mpi/tutti/internal/rt/node"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/sys"
)

// Flag has a flag's number, from 1, above a lowest bit that is the flag's value before the flip. 0 is none.
type Flag = uint16

const maxFlags = layout.CancelFlagsSize / 4

// Table is one rank's flags, which are mapped on first use.
type Table struct {
	node  raw.Ref[node.Node]
	index int
	addr  uintptr
}

// TableOf returns the table of the rank at an index.
func TableOf(n *node.Node, index int) Table { return Table{node: raw.RefTo(n), index: index} }

func (t *Table) word(f Flag) *atomic.Uint32 {
	if n := t.node.Ptr(); t.addr == 0 {
		t.addr = n.MapControl(layout.CancelFlagsOffset(n.Ranks, t.index), layout.CancelFlagsStride())
	}
	return raw.Index[atomic.Uint32](t.addr, int(f>>1)-1)
}

// Flip flips a flag, and reports whether the caller is the first to.
func (t *Table) Flip(f Flag) bool { return t.word(f).CompareAndSwap(uint32(f&1), uint32(^f&1)) }

// Flipped reports whether a flag has been flipped.
func (t *Table) Flipped(f Flag) bool { return t.word(f).Load() != uint32(f&1) }

// Close unmaps the table.
func (t *Table) Close() {
	if t.addr != 0 {
		sys.Unmap(t.addr, layout.CancelFlagsStride())
	}
}

// Pool hands out a rank's own flags.
type Pool struct {
	Table
	made, spares int
	spare        raw.Ref[[maxFlags]Flag] // a stack
}

// Take returns a flag that has not been flipped, or 0 if all are in use.
func (p *Pool) Take() Flag {
	switch {
	case p.spares > 0:
		p.spares--
		return p.spare.Ptr()[p.spares]
	case p.made < maxFlags:
		p.made++
		return Flag(p.made << 1)
	}
	return 0
}

// Put takes back a flag that has been flipped, and that no RTS names any more.
func (p *Pool) Put(f Flag, memory *arena.Arena) {
	if p.spare == 0 {
		p.spare = raw.Ref[[maxFlags]Flag](memory.Permanent(2 * maxFlags))
	}
	p.spare.Ptr()[p.spares] = f ^ 1
	p.spares++
}
