package core

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/check"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Every send is synchronous, so its message is an offer, which names the sender's request.
// A note that describes it goes ahead on the same link. Notes never lack credits, so a
// receive that has matched finds its note among the early messages, without a wait.
//
// What is here wants the engine's lock.

const (
	notesContext = 6
	// noEarlyLimit is safe since the program's own messages take no credits, and collectives have their own limit.
	noEarlyLimit = 1 << 56
)

type note struct {
	noteHead
	text string
}

// noteHead is followed in its message by the text.
type noteHead struct {
	origin    engine.RendezvousID
	data      check.Digest
	certain   bool // the send cannot be cancelled
	withdrawn bool // the latest send of this origin has been
}

const noteHeadSize = int(unsafe.Sizeof(noteHead{}))

// announce sends the note of a send that is about to start as r.
func (k *checker) announce(w *watch, r *engine.Request, certain bool) {
	if w.t.Rank != ProcNull {
		k.post(w, noteHead{origin: r.RendezvousID(), data: k.signature(w.t.Buffer).Digest, certain: certain}, k.describe(w))
	}
}

// withdraw takes back the note of a send that was cancelled, before its request has another use.
func (k *checker) withdraw(w *watch) {
	k.post(w, noteHead{origin: w.r.RendezvousID(), withdrawn: true}, "")
}

func (k *checker) post(w *watch, head noteHead, text string) {
	memory, addr := buffer.Scratch(noteHeadSize + len(text))
	*raw.At[noteHead](addr) = head
	copy(raw.Bytes(addr+uintptr(noteHeadSize), len(text)), text)
	to := engine.Comm{Context: notesContext, Peers: w.on.Peers[w.t.Rank:]}
	k.leaveRunning(k.p.Engine.Begin(&to, &engine.Transfer{Buffer: buffer.Bytes(addr, noteHeadSize+len(text))}), memory)
}

// readNotes files those that have come.
func (k *checker) readNotes() {
	e, from := k.p.Engine, engine.Comm{Context: notesContext}
	for t := (engine.Transfer{Mode: engine.Receive, Rank: AnySource}); ; {
		status, found := e.Probe(&from, &t, false)
		if !found {
			return
		}
		memory, addr := buffer.Scratch(status.Bytes)
		t.Buffer = buffer.Bytes(addr, status.Bytes)
		e.Free(e.Begin(&from, &t))
		n := &note{*raw.At[noteHead](addr), string(memory[addr-raw.Addr(&memory[0]):][noteHeadSize:status.Bytes])}
		if filed := k.notes[n.origin]; n.withdrawn {
			k.refile(n.origin, filed[:len(filed)-1])
		} else {
			k.refile(n.origin, append(filed, n))
		}
	}
}

func (k *checker) refile(origin engine.RendezvousID, notes []*note) {
	k.notes[origin] = notes
	if len(notes) == 0 {
		delete(k.notes, origin)
	}
}

// claim gives a receive the note of the message that it has matched, if any.
func (k *checker) claim(w *watch) {
	origin, matched := w.r.Matched()
	if !matched || !k.unclaimed[w] {
		return
	}
	k.readNotes()
	if len(k.notes[origin]) > 1 { // an older receive may have a right to the first
		k.claimAll()
	} else {
		k.take(w)
	}
}

// claimAll goes in the order of posting, in which receives have matched messages of one origin.
func (k *checker) claimAll() {
	k.readNotes()
	var matched []*watch
	for w := range k.unclaimed {
		if _, ok := w.r.Matched(); ok {
			matched = append(matched, w)
		}
	}
	slices.SortFunc(matched, byOrder)
	for _, w := range matched {
		k.take(w)
	}
}

func (k *checker) take(w *watch) {
	origin, _ := w.r.Matched()
	w.note = k.notes[origin][0]
	k.refile(origin, k.notes[origin][1:])
	delete(k.unclaimed, w)
}

// checkReceive compares the types of a receive that is complete with those of its message.
func (k *checker) checkReceive(w *watch) {
	k.claim(w)
	delete(k.unclaimed, w)
	if w.note != nil && w.t.Buffer.Count > 0 && !check.Accepts(k.typeOf(w.t.Buffer), w.note.data) {
		_ = k.found(fmt.Sprintf("a send and its receive on %s differ in their types", w.on.title()), w.note.text, k.describe(w)) // the next call fails
	}
}
