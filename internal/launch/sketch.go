package launch

import (
	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/launch/hang"
	"github.com/tutti-mpi/tutti/internal/profile/source"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

// sitter is a rank as it was at one moment.
type sitter struct {
	hang.Rank
	note  engine.Note
	code  source.Map
	names map[uint64]string // of the communicators in its note
}

// sketch says at once where the ranks are, since the next order may end them. Their
// source lines follow, as a large program's may take longer than the supervisor waits.
func (n *node) sketch(order sketch) {
	sitters := n.sitters()
	tell := func(final bool, find func(source.Map, uintptr) string) {
		report := sketched{Round: order.Round, Final: final}
		for _, s := range sitters {
			if s.State == hang.Blocked {
				s.Describe(&s.note, s.names, func(addr uintptr) string { return find(s.code, addr) })
			}
			report.Ranks = append(report.Ranks, s.Rank)
		}
		n.tell(report)
	}
	tell(false, func(source.Map, uintptr) string { return "" })
	go tell(true, func(code source.Map, addr uintptr) string {
		if !code.Has(addr) {
			return ""
		}
		return fault.Printable(n.sources.Find(code, addr).String())
	})
}

func (n *node) sitters() []sitter {
	l := &n.lookout
	l.mu.Lock()
	defer l.mu.Unlock()
	n.serving.Lock()
	defer n.serving.Unlock()
	all := make([]sitter, len(l.ranks))
	for i, rank := range l.ranks {
		note, posture := n.readNote(i)
		s := sitter{Rank: hang.Rank{Number: rank}, note: note}
		switch stage := n.server.Stage(rank); {
		case stage == pmi.Absent:
			s.State = hang.Absent
		case n.server.Starting(rank):
			s.State = hang.Starting
		case posture >= engine.Inside:
			s.State, s.code, s.names = hang.Blocked, l.code[i], map[uint64]string{}
			for _, a := range note.Awaited {
				s.names[a.Context], s.names[a.NearContext] = l.watch.Name(i, a.Context), l.watch.Name(i, a.NearContext)
			}
		case stage == pmi.Finalized && l.programs > 0:
			s.State = hang.Finished
		case posture == engine.Unheard:
			s.State = hang.Unknown
		default:
			s.State = hang.Running
		}
		program, _ := n.programOf(rank)
		s.Stopped = posture != engine.Unheard && program.Stopped()
		all[i] = s
	}
	return all
}
