// Package hang puts into words where a job's ranks are, and who waits for whom.
package hang

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

// State is roughly what a rank is doing.
type State int

// The states. From Starting on, the rank has said so itself.
const (
	Silent  State = iota // its host has not answered
	Absent               // before MPI_Init
	Unknown              // it leaves no notes
	Starting
	Running
	Blocked
	Finished
)

// Rank is where one rank is.
type Rank struct {
	Number  int
	Where   string // such as " on node07", or empty
	State   State
	Stopped bool

	// If it is blocked:
	Call, Place string
	Waits       []Wait // for transfers
	Members     []int  // that it waits for in a collective
	Comm        string // the collective's
	More        bool   // it waits for more than that
}

// Wait is a transfer that a rank waits for.
type Wait struct {
	Kind       engine.AwaitedKind
	Peer, Rank int // in the world and in the communicator; negative for any
	Tag        int
	Comm       string
	Bytes      int
	Started    string // the place, if it is not the call's
	Near       string // how a message that has come differs, such as "with tag 8"
}

// Describe fills in a blocked rank from its note, given its communicators' names by context and a way to find source lines.
func (r *Rank) Describe(note *engine.Note, names map[uint64]string, find func(addr uintptr) string) {
	r.Call, r.Place = fault.Printable(note.Call.String()), cmp.Or(fault.Printable(note.Place.String()), find(note.Caller))
	r.More = note.Count > len(note.Awaited)
	for _, a := range note.Awaited[:max(0, min(note.Count, len(note.Awaited)))] {
		comm := commName(a.Context, names)
		if a.Kind == engine.AMember {
			r.Members, r.Comm = append(r.Members, int(a.Peer)), cmp.Or(r.Comm, comm)
			continue
		}
		w := Wait{Kind: a.Kind, Peer: int(a.Peer), Rank: int(a.Rank), Tag: int(a.Tag), Comm: comm, Bytes: a.Bytes}
		if a.Caller != note.Caller {
			w.Started = find(a.Caller)
		}
		if a.Near && a.NearContext == a.Context {
			w.Near = fmt.Sprint("with tag ", a.NearTag)
		} else if a.Near {
			w.Near = "on " + cmp.Or(commName(a.NearContext, names), "another communicator")
		}
		r.Waits = append(r.Waits, w)
	}
}

// commName returns "" for a communicator that is Tutti's own.
func commName(context uint64, names map[uint64]string) string {
	switch name := strings.TrimRight(names[context], " "); {
	case name != "":
		return `"` + fault.Printable(name) + `"`
	case context == engine.WorldContext:
		return "MPI_COMM_WORLD"
	case context == engine.SelfContext:
		return "MPI_COMM_SELF"
	}
	if maker, count, made := engine.Origin(context); made {
		return fmt.Sprintf("communicator %d.%d", maker, count)
	}
	return ""
}
