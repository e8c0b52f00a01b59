package core

import (
	"slices"

	"github.com/tutti-mpi/tutti/internal/rt/datatype"
)

// retiredTypes keeps freed datatypes alive, since the garbage collector cannot see that the engine still uses them.
type retiredTypes struct {
	types   []*datatype.Type
	sweepAt int
}

// Retire keeps a datatype that the user has freed until no transfer refers to it.
func (p *Process) Retire(t *datatype.Type) {
	p.unlessHalted(func() {
		r := &p.retired
		if t.Uses.Load() > 0 {
			r.types = append(r.types, t)
		}
		if len(r.types) > r.sweepAt {
			r.types = slices.DeleteFunc(r.types, func(t *datatype.Type) bool { return t.Uses.Load() == 0 })
			r.sweepAt = 2 * len(r.types)
		}
	})
}
