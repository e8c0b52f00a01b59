package dynamic

import (
	"cmp"
	"maps"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rt/packet"
)

// No launcher announces the death of a dynamic peer, and from another host a cut link looks like one. A rank that took a live
// peer for dead would disagree with the other members, and they could wait for each other for ever. So in a fault-tolerant job
// a lost peer is only a suspect, and the rank asks its witnesses: the members of the communicators that have both.
//
//	rank               witness              suspect
//	 ---- askAbout ---->  ---- isLostBy ---->          while the witness reaches the suspect
//	 <--- isLostBy -----  <--- askAbout -----          if the suspect is the older
//	 <--- unreachable --                               once the witness does not reach it
//
// If the suspect lives, the younger of the two thus gets an isLostBy, and exits. Every member sees that as any other death.
// The rank fails its suspects when every witness that it still reaches has answered unreachable for each. By then they
// are dead, or have no link left to any member on this side. It fails them together, since one could be the way to another.
//
// A witness of the rank's own world always answers or dies, since it cannot exit while the rank has that session.

// The steps of a packet.LossBody.
const (
	askAbout    = iota // the sender, which began at Started, has lost the named process
	isLostBy           // the named process, which began at Started, has lost the receiver
	unreachable        // the sender does not reach the named process
)

// arbiter implements engine.Arbiter. The engine's lock guards it.
type arbiter struct {
	table   *peerTable
	started int64                     // when this process began, in nanoseconds of its host's clock
	exit    func(other core.PeerName) // ends this process, which has lost its connection to an older one

	suspects  map[int32]*suspect // by peer number
	questions map[question]bool  // that this rank has yet to answer
}

type suspect struct {
	name     core.PeerName
	answered map[core.PeerName]bool // has each witness that has been asked
}

type question struct{ from, about core.PeerName }

// Lost implements engine.Arbiter.
func (a *arbiter) Lost(number int32) {
	t := a.table
	t.mu.Lock()
	p := t.at(number)
	hadLink := p != nil && p.connected && p.Host != t.id
	t.mu.Unlock()
	switch {
	case !hadLink:
		t.engine.FailPeer(number)
	case a.suspects[number] == nil:
		a.suspects[number] = &suspect{p.PeerName, map[core.PeerName]bool{}}
	}
}

// Receive implements engine.Arbiter.
func (a *arbiter) Receive(from int32, body packet.LossBody) {
	t, named := a.table, core.PeerName{World: body.World, Rank: body.Rank}
	sender, known := t.lookUpName(from)
	switch {
	case !known:
	case body.Step == askAbout:
		a.questions[question{sender, named}] = true
		if number, reached := a.reachedSuspect(named); reached {
			a.send(number, isLostBy, sender, body.Started)
		}
	case body.Step == isLostBy && cmp.Or(cmp.Compare(a.started, body.Started), t.self.Compare(named)) > 0:
		a.exit(named)
	case body.Step == isLostBy:
		a.send(from, askAbout, named, a.started)
	case body.Step == unreachable:
		for _, s := range a.suspects {
			if s.name == named {
				s.answered[sender] = true
			}
		}
	}
}

// Review implements engine.Arbiter.
func (a *arbiter) Review() {
	if e := a.table.engine; a.Undecided() {
		maps.DeleteFunc(a.suspects, func(number int32, _ *suspect) bool { return e.HasFailed(number) }) // by an agreement's decision
		if a.askWitnesses() {
			for number := range a.suspects {
				e.FailPeer(number)
			}
			clear(a.suspects)
		}
	}
	for q := range a.questions {
		if _, reached := a.reachedSuspect(q.about); reached {
			continue
		}
		delete(a.questions, q)
		if number, reached := a.reached(q.from); reached {
			a.send(number, unreachable, q.about, 0)
		}
	}
}

// Undecided implements engine.Arbiter.
func (a *arbiter) Undecided() bool { return len(a.suspects) > 0 }

// askWitnesses asks those that have not been asked, and reports whether all have answered.
func (a *arbiter) askWitnesses() (complete bool) {
	t := a.table
	complete = true
	for number, s := range a.suspects {
		for witness := range t.engine.Net.FellowMembers(number) {
			if !t.engine.Net.Reaches(witness) {
				continue
			}
			name := t.nameOf(witness)
			answered, asked := s.answered[name]
			if !asked {
				s.answered[name] = false
				a.send(witness, askAbout, s.name, a.started)
			}
			complete = complete && answered
		}
	}
	return complete
}

// reached returns a process's peer number, if this rank reaches it.
func (a *arbiter) reached(name core.PeerName) (number int32, ok bool) {
	number, ok = a.table.numberOf(name)
	return number, ok && a.table.engine.Net.Reaches(number)
}

// reachedSuspect is reached for another's suspect. A rank of this world may have finalized and exited, unless it is in one of
// this rank's communicators, or waits for an answer itself.
func (a *arbiter) reachedSuspect(name core.PeerName) (number int32, ok bool) {
	number, ok = a.reached(name)
	if !ok || name.World != a.table.self.World {
		return number, ok
	}
	for q := range a.questions {
		if q.from == name {
			return number, true
		}
	}
	return number, len(a.table.engine.Net.FellowMembers(number)) > 0
}

func (a *arbiter) send(to int32, step uint8, name core.PeerName, started int64) {
	a.table.engine.Net.SendLoss(to, packet.LossBody{Step: step, World: name.World, Rank: name.Rank, Started: started})
}
