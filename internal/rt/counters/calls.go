package counters

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// MaxSites is the size of the table of sites.
const MaxSites = 1 << 12

// The sites that stand for no place in the program.
const (
	NoSite       = 0 // takes what happens between calls, or while profiling is off
	OverflowSite = 1 // takes the calls for which the table has no room
)

// Site sums up the calls of one function from one place.
type Site struct {
	Caller, name                uintptr
	Count, Bytes, Time, Repeats int64
	kind                        callKind
	Name                        Text
}

// Call is an MPI call in progress.
type Call struct {
	Site int32
	At   int64
}

// repeatGap is the longest time between two calls that could have been combined into one.
const repeatGap = 1000

// Begin starts a call. The name must be a constant, since its address identifies it.
func (c *Counters) Begin(name string, caller uintptr) Call {
	at, id := c.Now(), uintptr(unsafe.Pointer(unsafe.StringData(name)))
	site := int32(uint64(caller+id) * raw.HashFactor >> 52)
	if s := &c.Sites[site]; s.Caller != caller || s.name != id || c.PausedAt != 0 {
		site = c.search(site, name, caller)
	}
	if kind := c.Sites[uint32(site)%MaxSites].kind; kind == poll || c.loop.calls != 0 {
		at = c.beginInLoop(kind, at)
	}
	c.Open = Call{site, at}
	c.target, c.waited = 0, false
	return Call{site, at}
}

// Wait returns the open call's site, and when a wait that starts now counts from. The first wait counts from the call's start.
func (c *Counters) Wait() Call {
	if c.waited {
		return Call{c.Open.Site, c.Now()}
	}
	c.waited = true
	return c.Open
}

// search finds or adds a site by linear probing from first.
func (c *Counters) search(first int32, name string, caller uintptr) int32 {
	if c.PausedAt != 0 {
		return NoSite
	}
	id := uintptr(unsafe.Pointer(unsafe.StringData(name)))
	for i := uint32(first); ; i = (i + 1) % MaxSites {
		switch s := &c.Sites[i%MaxSites]; {
		case i <= OverflowSite:
		case s.Caller == caller && s.name == id:
			return int32(i)
		case s.name != 0:
		case c.SitesUsed.Load() >= MaxSites*3/4:
			return OverflowSite
		default:
			s.Caller, s.name, s.kind = caller, id, kindOf(name)
			s.Name.Set(name)
			c.SitesUsed.Add(1)
			return int32(i)
		}
	}
}

// AddBytes counts the bytes of a buffer that the open call was given. The target identifies its peer or communicator.
func (c *Counters) AddBytes(bytes int, target int64) {
	c.Sites[uint32(c.Open.Site)%MaxSites].Bytes += int64(bytes)
	c.target = target<<1 | 1
}

// End ends a call.
func (c *Counters) End(call Call) {
	now, s := c.Now(), &c.Sites[uint32(call.Site)%MaxSites]
	took := max(now-call.At, 0)
	s.Count++
	s.Time += took
	if c.target != 0 && c.target == c.last.target && s.name == c.last.name && call.At-c.last.end < repeatGap {
		s.Repeats++
	}
	if e := c.entry.Ptr(); e != nil && e.Site == call.Site {
		e.Duration = now - e.At
		c.entry = 0
	}
	c.last.target, c.last.name, c.last.end = c.target, s.name, now
	c.Open.Site = NoSite
	if s.kind != ordinary && c.loop.calls != 0 {
		c.endInLoop(call, now)
	}
	if s.kind != query {
		if now > c.nextSample {
			c.FillTimeline(call, now)
		}
		c.workAfter = call.Site
	}
	if call.Site != NoSite {
		c.InMPI += took
		if c.Events < c.maxEvents {
			c.trace(Event{At: call.At, Until: now, Index: call.Site})
		}
	}
}

// LastActive returns when the rank last began or ended a call.
func (c *Counters) LastActive() int64 { return max(c.Open.At, c.last.end) }

// Abandon ends a call that will be begun again by another route, and counts only its time.
func (c *Counters) Abandon(call Call) {
	now := c.Now()
	c.Sites[call.Site%MaxSites].Time += now - call.At
	c.Open.Site = NoSite
	c.loop.end = now
	if call.Site != NoSite && now-call.At >= MinWait {
		c.FillTimeline(call, now)
		c.InMPI += now - call.At
		c.trace(Event{At: call.At, Until: now, Index: call.Site})
	}
}

// SetEnabled turns profiling on or off.
func (c *Counters) SetEnabled(on bool) {
	if on == (c.PausedAt == 0) {
		return
	}
	now := c.Now()
	c.FillTimeline(Call{NoSite, now}, now)
	c.workAfter = NoSite
	if on {
		c.Paused += now - c.PausedAt
		c.PausedAt = 0
	} else {
		c.PausedAt = now
	}
}

const maxRegions = 256

// Region sums up a part of the program. If the rank enters a region that it is in already, only the depth changes.
type Region struct {
	Name                            Text
	Count, Time, InMPI              int64
	Depth                           int
	At, InMPIAtEntry, PausedAtEntry int64 // the time, and the rank's InMPI and paused time, when it was entered
}

// PausedTime returns for how long profiling has been off, up to now.
func (c *Counters) PausedTime(now int64) int64 {
	if c.PausedAt != 0 {
		return c.Paused + now - c.PausedAt
	}
	return c.Paused
}

// Enter starts a region. Those for which the table has no room are ignored.
func (c *Counters) Enter(name string) {
	if i := c.region(name); i >= 0 {
		r := &c.Regions[i]
		r.Name.Set(name)
		if r.Depth == 0 {
			r.At, r.InMPIAtEntry = c.Now(), c.InMPI
			r.PausedAtEntry = c.PausedTime(r.At)
			r.Count++
		}
		r.Depth++
	}
}

// Leave ends a region, if the rank is in it.
func (c *Counters) Leave(name string) {
	if i := c.region(name); i >= 0 && c.Regions[i].Depth > 0 {
		r := &c.Regions[i]
		r.Depth--
		if r.Depth == 0 {
			now := c.Now()
			c.Close(r, now)
			c.trace(Event{At: r.At, Until: now, Index: int32(i), Kind: InRegion})
		}
	}
}

// Close adds the time since a region was entered.
func (c *Counters) Close(r *Region, now int64) {
	r.Time += now - r.At - (c.PausedTime(now) - r.PausedAtEntry)
	r.InMPI += c.InMPI - r.InMPIAtEntry
}

func (c *Counters) region(name string) int {
	var text Text
	text.Set(name)
	for i := range c.Regions {
		if r := &c.Regions[i]; r.Count == 0 || r.Name == text {
			return i
		}
	}
	return -1
}
