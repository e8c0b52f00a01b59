package hang

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/match"
	"github.com/tutti-mpi/tutti/internal/rt/waitstate"
)

// State is roughly what a rank is doing.
type State int

// The states. Those from InInit on are known from the rank itself.
const (
	NoReply State = iota // its host has not answered
	BeforeInit
	Unknown // it writes no wait records
	InInit
	Running
	Blocked
	Finalized
)

// Rank is where one rank is.
type Rank struct {
	Number  int
	OnHost  string // such as " on node07", or empty
	State   State
	Stopped bool

	// If it is blocked:
	Call, Place string
	Waits       []Wait // the transfers that it waits for
	Members     []int  // the ranks that it waits for in a collective
	Comm        string // the collective's
	More        bool   // it waits for more than its wait record has room for
}

// Wait is a transfer that a rank waits for.
type Wait struct {
	Kind       waitstate.Kind
	Peer, Rank int // in the world and in the communicator; negative for any
	Tag        int
	Comm       string
	Bytes      int
	Started    string // the source line that started it, if that is not the call's
	Near       string // how an unexpected message from the peer differs, such as "with tag 8"
}

// describe fills in a blocked rank from its wait record, given its communicators' names by context and a way to find source lines.
func (r *Rank) describe(record *waitstate.Record, names map[uint64]string, find func(addr uintptr) string) {
	r.Call = fault.Printable(record.Call.String())
	r.Place = cmp.Or(fault.Printable(record.Place.String()), find(record.Caller))
	r.More = record.Count > len(record.Awaited)
	for _, a := range record.Awaited[:max(0, min(record.Count, len(record.Awaited)))] {
		comm := commName(a.Context, names)
		if a.Kind == waitstate.Member {
			r.Members = append(r.Members, int(a.Peer))
			r.Comm = cmp.Or(r.Comm, comm)
			continue
		}
		w := Wait{Kind: a.Kind, Peer: int(a.Peer), Rank: int(a.Rank), Tag: int(a.Tag), Comm: comm, Bytes: a.Bytes}
		if a.Caller != record.Caller {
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

// commName returns the text for a communicator, or "" if it is internal to Tutti.
func commName(context uint64, names map[uint64]string) string {
	switch name := strings.TrimRight(names[context], " "); {
	case name != "":
		return `"` + fault.Printable(name) + `"`
	case context == match.WorldContext:
		return "MPI_COMM_WORLD"
	case context == match.SelfContext:
		return "MPI_COMM_SELF"
	}
	if maker, count, made := match.Origin(context); made {
		return fmt.Sprintf("communicator %d.%d", maker, count)
	}
	return ""
}
