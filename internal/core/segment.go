package core

import (
	"runtime"
	"slices"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/shmcoll"
)

// On each node, the ranks of a communicator can run blocking collectives in shared memory, where each has a collective
// segment. They start to do so at the same call, and only if every rank could allocate one.

// segmentState is how far a communicator has come in setting up its segments.
type segmentState uint8

const (
	segmentsUndecided segmentState = iota
	segmentsAllocated
	segmentsInUse
	segmentsNever
)

// wantsSegments reports whether the ranks could use segments, and have yet to agree on them.
func (c *Comm) wantsSegments() bool {
	layout := c.layout()
	return c.segments < segmentsInUse && layout.Nodes() < c.Size() && !c.p.placement.NetworkOnly()
}

// allocateSegment allocates this rank's segment, once, and starts to tell the other ranks where it is.
func (c *Comm) allocateSegment() {
	if c.segments != segmentsUndecided {
		return
	}
	var id shmcoll.Offer
	if layout := c.layout(); !layout.AloneOnNode(c.Rank) {
		c.segment, id = c.p.Engine.Segments.Reserve()
		if c.segment != nil && c.p.Engine.Threaded() {
			c.cleanup = runtime.AddCleanup(c, c.p.collectSegment, c.segment)
		}
	}
	c.segments = segmentsAllocated
	c.segmentIDs = c.startAgreement(0, []int64{id.Row, id.Round}) // with no operator, an allgather
}

// agreeOnSegments puts the segments to use, unless some rank could not allocate one.
func (c *Comm) agreeOnSegments() error {
	c.allocateSegment()
	if err := c.p.waitForAgreement(c.segmentIDs); err != nil {
		return err
	}
	var ids []shmcoll.Offer
	for pair := range slices.Chunk(c.segmentIDs.words, 2) {
		ids = append(ids, shmcoll.Offer{Row: pair[0], Round: pair[1]})
	}
	c.segmentIDs = nil
	if slices.ContainsFunc(ids, func(o shmcoll.Offer) bool { return o.Row < 0 }) {
		c.freeSegment()
		return nil
	}
	c.ForgetPlans() // hierarchical plans differ once there are segments
	c.segments = segmentsInUse
	if c.segment != nil {
		c.p.Engine.Segments.Attach(c.segment, c.Peers, ids)
		c.Segments = raw.RefTo(c.segment)
	}
	return nil
}

func (c *Comm) freeSegment() {
	c.segments = segmentsNever
	if c.segment != nil {
		c.cleanup.Stop()
		c.p.Engine.Segments.Retire(c.segment)
		c.segment = nil
	}
}

// collectSegment frees the segment of a communicator that has become garbage without being released. It takes the lock.
func (p *Process) collectSegment(b *shmcoll.View) {
	p.unlessHalted(func() {
		p.Engine.Segments.Retire(b)
	})
}
