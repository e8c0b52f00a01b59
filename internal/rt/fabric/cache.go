package fabric

import (
	"sync/atomic"

	"github.com/tutti-mpi/tutti/internal/rt/list"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// The registration cache keeps a buffer registered from one transfer to the next. A card goes on using the pages that
// it was given, so an entry must go when the program frees them, by whatever means. The kernel reports that: see ofi/monitor.h.

const (
	cacheBits = 12
	// maxCached bounds the cache's bytes. Pages that the program has freed stay pinned until the next poll.
	maxCached = 1 << 30
	// maxBackoff is the most misses of one entry between two attempts to cache it.
	maxBackoff = 1024
)

// unmapLog is struct unmap_log of ofi/monitor.h.
type unmapLog struct {
	count  atomic.Uint64
	ranges [256]struct{ start, end atomic.Uintptr }
}

// cacheEntry is for the buffers that start in one page.
type cacheEntry struct {
	page   uintptr
	misses int                 // since the last hit
	region raw.Ref[registered] // or nil
}

type cache struct {
	entries raw.Ref[[1 << cacheBits]cacheEntry]
	byAge   list.List // of registered, the one used longest ago first
	bytes   int
	seen    uint64 // how many of the log's ranges have been acted on
}

func (c *cache) entryFor(page uintptr) *cacheEntry {
	return &c.entries.Ptr()[uint64(page)*raw.HashFactor>>(64-cacheBits)]
}

// fromCache returns a cached region that holds the n bytes at addr, with one more user, or nil.
func (e *Endpoint) fromCache(addr uintptr, n int) *registered {
	if e.UnmapLog == 0 {
		return nil
	}
	start, end := addr&^(e.PageSize-1), (addr+uintptr(n)+e.PageSize-1)&^(e.PageSize-1)
	entry := e.cache.entryFor(start)
	if entry.page != start {
		e.evict(entry.region.Ptr())
		entry.page, entry.misses = start, 0
	}
	if r := entry.region.Ptr(); r != nil && r.end >= end && e.call(e.LogIsComplete, start, e.PageSize, 0, 0, 0, 0, 0) == 1 {
		e.evictUnmapped()
		if entry.region != 0 {
			entry.misses = 0
			r.users++
			e.cache.byAge.Remove(&r.Node)
			e.cache.byAge.Push(&r.Node)
			return r
		}
	}
	// Caching costs more than one registration. So it is left until a buffer's second use, and tried ever more seldom while it leads to no hit.
	entry.misses++
	if m := entry.misses; m == 1 || m&(m-1)&(maxBackoff-1) != 0 {
		return nil
	}
	return e.addToCache(entry, start, int(end-start))
}

func (e *Endpoint) addToCache(entry *cacheEntry, start uintptr, n int) *registered {
	c, limit := &e.cache, min(e.PinLimit, maxCached)
	if n > limit || e.call(e.Watch, start, uintptr(n), 0, 0, 0, 0, 0) < 0 {
		return nil
	}
	e.evictUnmapped()
	e.evict(entry.region.Ptr())
	for c.bytes+n > limit {
		e.evict(list.First[registered](&c.byAge))
	}
	r, _ := e.register(start, n, forCache, onHost)
	if r != nil {
		e.regions.Remove(&r.Node)
		c.byAge.Push(&r.Node)
		c.bytes += n
		r.cached, entry.region = true, raw.RefTo(r)
	}
	return r
}

// evict takes a region out of the cache, unless it is nil.
func (e *Endpoint) evict(r *registered) {
	if r == nil {
		return
	}
	c := &e.cache
	r.cached, c.entryFor(r.start).region = false, 0
	c.bytes -= r.size()
	c.byAge.Remove(&r.Node)
	e.regions.Push(&r.Node)
	e.freeIfUnused(r)
}

// evictUnmapped acts on what is new in the log.
func (e *Endpoint) evictUnmapped() {
	log := raw.At[unmapLog](e.UnmapLog)
	const length = uint64(len(log.ranges))
	for c := &e.cache; c.seen < log.count.Load(); c.seen++ {
		at := &log.ranges[c.seen%length]
		start, end := at.start.Load(), at.end.Load()
		if count := log.count.Load(); count-c.seen >= length { // that range may have been overwritten
			start, end, c.seen = 0, ^uintptr(0), count-1
		}
		e.evictRange(start, end)
	}
}

func (e *Endpoint) evictRange(start, end uintptr) {
	for r := list.First[registered](&e.cache.byAge); r != nil; {
		next := list.Next[registered](&r.Node)
		if r.start < end && start < r.end {
			e.evict(r)
		}
		r = next
	}
}
