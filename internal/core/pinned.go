package core

import (
	"slices"
	"sync/atomic"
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

// counted is an object that has a count of its uses.
type counted struct {
	uses    *atomic.Int32
	release func()
}

func (c counted) unpin() bool {
	unused := c.uses.Load() == 0
	if unused {
		c.release()
	}
	return unused
}

// Retire keeps the object that holds a count of the engine's, such as a freed datatype, until that is 0. It calls release at once
// if the count is 0 already, and otherwise some time after it has come to be.
func (p *Process) Retire(uses *atomic.Int32, release func()) {
	if c := (counted{uses, release}); !c.unpin() {
		p.unlessHalted(func() { p.pinned.add(c) })
	}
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
