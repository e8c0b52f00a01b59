package engine

import (
	"sync/atomic"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// A poller that is about to sleep leaves a note in the shared file, from which the launcher
// learns what the rank waits for, and whether it can go on without another rank's doing.

// Call is a door's call.
type Call struct {
	Name   string
	Caller uintptr
}

// Note is what a rank says of itself.
type Note struct {
	Rank int32
	// Stirs counts the sleeps before which something had happened. A signal or a heartbeat is nothing.
	Stirs uint64
	// Frames on all its wires, but for heartbeats, credits and farewells. These are always up to date.
	Sent, Received uint64

	Code       uintptr // an address in the engine's code
	Goroutines bool    // the program is in Go

	Call    Text
	Place   Text // if the door knows it, and then there is no Caller
	Caller  uintptr
	Count   int // of what it awaits, which may be more than Awaited holds
	Awaited [4]Awaited
}

// Posture is how far a rank is from going on.
type Posture uint64

// The postures.
const (
	Unheard Posture = iota // it has left no note
	Outside                // it has not slept in the wait that it is in, if any
	Inside                 // it has, but is awake, or is in the midst of a transfer
	Lying                  // only a ring or a frame will wake it
	writingNote
	postures = 8
)

const noteSize = 4096

// notePage is a rank's part of the file.
type notePage struct {
	stamp atomic.Uint64 // a Posture, and above it a count of changes
	Note
	inquiry inquiry
	named   int
	names   [48]struct { // the latest that were given
		context uint64
		name    Text
	}
}

const _ = uint(noteSize - unsafe.Sizeof(notePage{}))

// Text is the start of a string.
type Text struct {
	length uint8
	bytes  [63]byte
}

func (t *Text) set(s string) { t.length = uint8(copy(t.bytes[:], s)) }

// noting is the engine's side of its note.
type noting struct {
	page    raw.Ref[notePage] // or nil
	timed   int               // calls of WaitUpTo
	traffic uint64            // with a fabric, what had happened at the last sleep
	door    func() (call Call, place string)
	focus   focus
}

func (p *notePage) take(posture Posture) {
	p.stamp.Store(p.stamp.Load()&^(postures-1) + postures + uint64(posture))
}

// stale reports whether anything has happened since the poller last wrote its note.
func (e *Engine) stale(w *wait) bool {
	if !e.net.hasFabric {
		return !w.noted || w.stirred
	}
	// Heartbeats wake it too, and look like movement to a poll.
	p, before := e.noting.page.Ptr(), e.noting.traffic
	e.noting.traffic = p.Sent + p.Received + e.events + e.net.localMoves
	return !w.noted || e.noting.traffic != before
}

// writeNote is for a poller whose note is stale.
func (e *Engine) writeNote(w *wait, call Call, place string) {
	p := e.noting.page.Ptr()
	p.take(writingNote)
	p.Stirs++
	p.Caller, p.Count = call.Caller, 0
	p.Call.set(call.Name)
	p.Place.set(place)
	e.describeGoal(&p.Note, w.goal)
	w.noted, w.stirred = true, false
}

// signNote is the last thing that the poller does before it sleeps. Frames that are on their way show in
// the totals, but not the rest of a chunk, a read by the fabric, or what a connection will let it send.
func (e *Engine) signNote(w *wait) {
	if q := &e.noting.page.Ptr().inquiry; q.open() && !e.goroutines { // a Go program answers in note
		q.answer(false)
	}
	posture := Lying
	if !w.alarmsSure || e.incoming > 0 || e.net.on && e.busy.n > 0 || e.net.outsiders > 0 || e.workers > e.dozing.len() {
		posture = Inside
	}
	e.noting.page.Ptr().take(posture)
}

// counted reports whether a frame could end a wait, other than that of a rank that is departing.
func (k recordKind) counted() bool {
	return k != emptyRecord && k != farewellRecord && k != heardRecord
}
