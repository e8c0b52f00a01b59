package core

import (
	"slices"

	"github.com/tutti-mpi/tutti/internal/rt/datatype"
)

// pinned keeps objects alive that the engine still uses, since the garbage collector cannot see its references.
type pinned struct {
	objects []pinnedObject
	sweepAt int
}

// pinnedObject is forgotten once unpin has reported true.
type pinnedObject interface{ unpin() bool }

func (s *pinned) add(object pinnedObject) {
	if object.unpin() {
		return
	}
	s.objects = append(s.objects, object)
	if len(s.objects) > s.sweepAt {
		s.objects = slices.DeleteFunc(s.objects, pinnedObject.unpin)
		s.sweepAt = 2 * len(s.objects)
	}
}

type retiredType struct {
	t       *datatype.Type
	release func()
}

func (r retiredType) unpin() bool {
	unused := r.t.Uses.Load() == 0
	if unused {
		r.release()
	}
	return unused
}

// Retire keeps a datatype that the user has freed until no request refers to it, and some time after that calls release.
// Until then a user's operator may be given the type's handle.
func (p *Process) Retire(t *datatype.Type, release func()) {
	if t.Uses.Load() == 0 {
		release()
		return
	}
	p.unlessHalted(func() { p.pinned.add(retiredType{t, release}) })
}

// pin keeps the communicator alive while it is in use.
func (c *Comm) pin() {
	if !c.pinned {
		c.p.pinned.add(c)
	}
}

func (c *Comm) unpin() bool {
	c.pinned = c.InUse()
	return !c.pinned
}
