package engine

import (
	"reflect"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

func (e *Engine) startNote(c Config) {
	at := c.Index * noteSize
	p := raw.At[notePage](mapMemory(c.FD, c.Offset+notesStart(len(c.Members))+at&^(pageSize-1), pageSize) + uintptr(at%pageSize))
	p.Rank, p.Goroutines = c.Members[c.Index], c.Goroutines
	p.Code = reflect.ValueOf(yieldThread).Pointer()
	p.take(Outside)
	e.noting = noting{page: raw.RefTo(p), door: c.CurrentCall}
}

// note is for a caller in ordinary Go, whose door is asked for the call only now.
func (e *Engine) note(w *wait) {
	if e.noting.page == 0 || !w.poller {
		return
	}
	if e.stale(w) {
		call, place := e.noting.door()
		e.writeNote(w, call, place)
	}
	if q := &e.noting.page.Ptr().inquiry; q.open() && e.goroutines {
		q.answer(goroutineActive())
		dropStoppedTimers()
	}
	if e.net.departing || e.noting.timed > 0 { // a timer ends that wait
		e.noting.page.Ptr().take(Inside)
	} else {
		e.signNote(w)
	}
}

// NameComm gives the launcher a communicator's name. It takes the lock itself.
func (e *Engine) NameComm(c *Comm, name string) {
	p := e.noting.page.Ptr()
	if p == nil || e.Enter() != nil {
		return
	}
	defer e.Unlock()
	i := p.nameOf(c.Context)
	if i < 0 {
		i = p.named % len(p.names)
		p.named++
	}
	p.names[i].context = c.Context
	p.names[i].name.set(name)
}

func (p *notePage) nameOf(context uint64) int {
	for i := range min(p.named, len(p.names)) {
		if p.names[i].context == context {
			return i
		}
	}
	return -1
}

func (t *Text) String() string { return string(t.bytes[:min(int(t.length), len(t.bytes))]) }
