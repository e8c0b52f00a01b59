package supervisor

import (
	"maps"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/launch/message"
)

// fence is the state of a pmi.Fence, in a fault-tolerant job.
type fence struct {
	met     map[int]bool   // the ranks that meet its condition
	tickets map[int]uint32 // of the ranks that wait
}

func newFence() fence { return fence{map[int]bool{}, map[int]uint32{}} }

func (s *Supervisor) handleIdle(e message.Idle) {
	v := &s.survival
	if v.dead[e.Rank] {
		return
	}
	if v.finalized[e.Rank] && !e.On {
		v.resumed = true
		s.declareMissed()
	}
	v.finalized[e.Rank] = e.Finalized
	if e.On {
		v.idle.met[e.Rank] = true
	} else {
		delete(v.idle.met, e.Rank)
		delete(v.idle.tickets, e.Rank)
	}
	s.checkFences()
}

func (s *Supervisor) handleFenceIn(e message.FenceIn) {
	f := &s.survival.final
	if e.Fence == pmi.IdleFence {
		f = &s.survival.idle
	}
	f.met[e.Rank], f.tickets[e.Rank] = true, e.Ticket
	s.checkFences()
}

func (s *Supervisor) checkFences() {
	v := &s.survival
	s.passFence(&v.idle)
	if s.passFence(&v.final) {
		v.final.met = maps.Clone(v.dead) // a wrapper may run another program
	}
}

// passFence lets the ranks go that wait in a fence, if it is complete, and reports whether it is.
func (s *Supervisor) passFence(f *fence) bool {
	if len(f.met) < len(s.ranks.Apps) {
		return false
	}
	byHost := map[int]map[int]uint32{}
	for rank, ticket := range f.tickets {
		host := s.ranks.Hosts[rank]
		if s.survival.dead[rank] {
			continue
		} else if byHost[host] == nil {
			byHost[host] = map[int]uint32{}
		}
		byHost[host][rank] = ticket
	}
	for host, tickets := range byHost {
		s.Send(host, message.FenceOut{Tickets: tickets})
	}
	clear(f.tickets)
	return true
}
