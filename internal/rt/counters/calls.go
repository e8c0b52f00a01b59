package counters

import "unsafe"

// MaxSites is the size of the table of sites.
const MaxSites = 1 << 12

// The sites that are no place in the program.
const (
	NoSite       = 0 // takes what happens between calls, or while profiling is off
	OverflowSite = 1 // takes the calls for which the table has no room
)

// Site sums up the calls of one function from one place.
type Site struct {
	Caller, name                uintptr
	Count, Bytes, Time, Repeats int64
	Name                        Text
}

// Call is one under way.
type Call struct {
	Site int32
	At   int64
}

// repeatGap is the most nanoseconds between calls that could have been one.
const repeatGap = 1000

// Begin starts a call. Its name is a constant.
func (l *Counters) Begin(name string, caller uintptr) Call {
	at, id := l.Now(), uintptr(unsafe.Pointer(unsafe.StringData(name)))
	site := int32(uint64(caller+id) * golden >> 52)
	if s := &l.Sites[site]; s.Caller != caller || s.name != id || l.PausedAt != 0 {
		site = l.search(site, name, caller)
	}
	l.Open, l.target, l.waited = Call{site, at}, 0, false
	return Call{site, at}
}

// Wait returns the open call's site, and when a wait that starts now counts from. The first counts from the call's start.
func (l *Counters) Wait() Call {
	if l.waited {
		return Call{l.Open.Site, l.Now()}
	}
	l.waited = true
	return l.Open
}

func (l *Counters) search(first int32, name string, caller uintptr) int32 {
	if l.PausedAt != 0 {
		return NoSite
	}
	id := uintptr(unsafe.Pointer(unsafe.StringData(name)))
	for i := uint32(first); ; i = (i + 1) % MaxSites {
		switch s := &l.Sites[i%MaxSites]; {
		case i <= OverflowSite:
		case s.Caller == caller && s.name == id:
			return int32(i)
		case s.name != 0:
		case l.Named.Load() >= MaxSites*3/4:
			return OverflowSite
		default:
			s.Caller, s.name = caller, id
			s.Name.Set(name)
			l.Named.Add(1)
			return int32(i)
		}
	}
}

// AddBytes counts the bytes of a buffer that the open call was given, for a peer or communicator that target stands for.
func (l *Counters) AddBytes(bytes int, target int64) {
	l.Sites[uint32(l.Open.Site)%MaxSites].Bytes += int64(bytes)
	l.target = target<<1 | 1
}

// End ends a call.
func (l *Counters) End(c Call) {
	now, s := l.Now(), &l.Sites[uint32(c.Site)%MaxSites]
	took := max(now-c.At, 0)
	s.Count, s.Time = s.Count+1, s.Time+took
	if l.target != 0 && l.target == l.last.target && s.name == l.last.name && c.At-l.last.end < repeatGap {
		s.Repeats++
	}
	if e := l.entry.Ptr(); e != nil && e.Site == c.Site {
		e.Took, l.entry = now-e.At, 0
	}
	l.last.target, l.last.name, l.last.end = l.target, s.name, now
	l.Open.Site = NoSite
	if c.Site != NoSite {
		l.InMPI += took
		if l.Events < l.room {
			l.trace(Event{At: c.At, Until: now, Index: c.Site})
		}
	}
}

// Abandon ends a call that will be begun again by another route, and counts only its time.
func (l *Counters) Abandon(c Call) {
	now := l.Now()
	l.Sites[c.Site%MaxSites].Time += now - c.At
	l.Open.Site = NoSite
	if c.Site != NoSite && now-c.At >= MinWait {
		l.InMPI += now - c.At
		l.trace(Event{At: c.At, Until: now, Index: c.Site})
	}
}

// Switch turns profiling on or off.
func (l *Counters) Switch(on bool) {
	if !on && l.PausedAt == 0 {
		l.PausedAt = l.Now()
	} else if on && l.PausedAt != 0 {
		l.Paused, l.PausedAt = l.Paused+l.Now()-l.PausedAt, 0
	}
}

const mostRegions = 256

// Region sums up a part of the program. Entering one that it is in already only counts the depth.
type Region struct {
	Name               Text
	Count, Time, InMPI int64
	Depth              int
	At, WasIn, WasOff  int64 // the time, and the ledger's InMPI and time off, when it was entered
}

// Off returns for how long profiling has been off, up to now.
func (l *Counters) Off(now int64) int64 {
	if l.PausedAt != 0 {
		return l.Paused + now - l.PausedAt
	}
	return l.Paused
}

// Enter starts a region. Those for which the table has no room are passed over.
func (l *Counters) Enter(name string) {
	if i := l.region(name); i >= 0 {
		r := &l.Regions[i]
		r.Name.Set(name)
		if r.Depth == 0 {
			r.At, r.WasIn = l.Now(), l.InMPI
			r.Count, r.WasOff = r.Count+1, l.Off(r.At)
		}
		r.Depth++
	}
}

// Leave ends a region, if the rank is in it.
func (l *Counters) Leave(name string) {
	if i := l.region(name); i >= 0 && l.Regions[i].Depth > 0 {
		r := &l.Regions[i]
		r.Depth--
		if r.Depth == 0 {
			now := l.Now()
			l.Close(r, now)
			l.trace(Event{At: r.At, Until: now, Index: int32(i), Kind: InRegion})
		}
	}
}

// Close adds the time since a region was entered.
func (l *Counters) Close(r *Region, now int64) {
	r.Time, r.InMPI = r.Time+now-r.At-(l.Off(now)-r.WasOff), r.InMPI+l.InMPI-r.WasIn
}

func (l *Counters) region(name string) int {
	var text Text
	text.Set(name)
	for i := range l.Regions {
		if r := &l.Regions[i]; r.Count == 0 || r.Name == text {
			return i
		}
	}
	return -1
}
