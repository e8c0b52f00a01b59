package core

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	"github.com/tutti-mpi/tutti/internal/check"
	"github.com/tutti-mpi/tutti/internal/coll"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
)

// newAudit writes the cards of a collective whose arguments are valid. It comes before the lock.
func (c *Comm) newAudit(a *VariedArguments, form check.Form) *audit {
	k := c.p.checker
	name := k.callName()
	u := &audit{on: c, site: k.site(name, a.Caller)}
	u.call.Kind, u.call.Caller = a.Kind, a.Caller
	u.own.Kind, u.own.Form, u.own.Neighbors, u.own.HasRoot = a.Kind, form, a.Neighbors, true
	u.own.SetName(name)
	text := u.site
	// What the core broadcasts or gathers for a new communicator would only puzzle the user.
	u.hidden = !strings.Contains(strings.ToLower(name), a.Kind.String()[:4])
	if a.Kind.Rooted() {
		text += u.noteRoot(a.Root)
	}
	u.own.Say(text)
	switch {
	case a.Kind == plan.Barrier, u.own.Idle && a.Kind.Reduces():
	case u.own.Idle: // it has no edges, but the others' findings may go through it
		u.alongEdges(coll.Edges{}, nil, nil)
	case a.Kind.Reduces():
		u.noteReduction(a)
	case a.Neighbors || c.inter != nil:
		u.noteEdges(a)
	default:
		u.noteMovement(a)
	}
	return u
}

// noteRoot returns how to say it.
func (u *audit) noteRoot(root int) string {
	switch inter := u.on.inter; {
	case inter == nil:
		u.own.Root = root
	case root == ProcNull:
		u.own.Idle, u.own.HasRoot = true, false
		return " with root MPI_PROC_NULL"
	case root == Root:
		u.own.Root = inter.both.Rank
		return " with root MPI_ROOT"
	default:
		u.own.Root, u.own.HasRoot = inter.remoteAt+root, false
	}
	switch {
	case !u.hidden:
		return fmt.Sprint(" with root ", root)
	case root != 0:
		return fmt.Sprint(" with leader ", root)
	}
	return ""
}

// card returns the rank's card for one item, with words such as " sends %v".
func (u *audit) card(item Region, format string, args ...any) check.Card {
	card, s := u.own, u.on.p.checker.signature(item)
	card.Data = s.Digest
	if !u.hidden {
		card.Say(card.Text() + fmt.Sprintf(format, append([]any{s}, args...)...))
	}
	return card
}

func (u *audit) noteReduction(a *VariedArguments) {
	c, all, op, shares := u.on, a.Send.Region, "an operator of the program's", ""
	if a.Op.User == nil {
		u.own.Op, op = a.Op.Predefined, a.Op.Predefined.String()
	}
	switch {
	case a.Kind == plan.ReduceScatterBlock:
		all.Count = a.Recv.Count * c.Size()
	case a.Kind == plan.ReduceScatter:
		var counts []string
		all.Count = 0
		for _, count := range a.Send.Counts {
			all.Count, counts = all.Count+count, append(counts, strconv.Itoa(count))
		}
		shares = strings.Join(counts, ", ")
		if c.inter == nil { // each group of two has its own
			h := fnv.New64a()
			h.Write([]byte(shares))
			u.own.Shares = h.Sum64()
		}
		shares = fmt.Sprintf(", in counts of %.200s", shares)
	case a.Root == Root:
		all = a.Recv.Region
	}
	u.own = u.card(all, " reduces %v by %s%s", op, shares)
	if a.Root != Root && all.Addr != InPlace {
		u.inputs = []Region{all}
	}
}

// parts returns n items of a valid side.
func (r *Regions) parts(n int, varied bool) []Region {
	if varied && n > 0 {
		items, _ := r.items("", n)
		return items
	}
	items := slices.Repeat([]Region{r.Region}, n)
	for i := range items {
		items[i].Addr += uintptr(i * r.Count * r.Type.Extent())
	}
	return items
}

// noteMovement is for the collectives of an intracommunicator that do not reduce.
func (u *audit) noteMovement(a *VariedArguments) {
	c := u.on
	shape := c.Shape(a.Kind, a.Root, a.Send.Addr, a.Recv.Addr)
	sends := a.Send.parts(shape.Send, a.Kind == plan.Scatterv || a.Kind == plan.Alltoallv)
	recvs := a.Recv.parts(shape.Recv, a.Kind.IsVector() && a.Kind != plan.Scatterv)
	if a.Kind == plan.Bcast && a.Root == c.Rank {
		sends, recvs = recvs, nil
	}
	u.inputs = sends
	if !a.Kind.IsVector() {
		var cards []check.Card
		if len(sends) > 0 {
			cards = append(cards, u.card(sends[0], " sends %v"))
		}
		if len(recvs) > 0 {
			cards = append(cards, u.card(recvs[0], " expects %v"))
		}
		u.own = cards[0]
		u.own.Merge(&cards[len(cards)-1])
		return
	}
	// In place, what a rank would send to itself is what it would receive, or the other way round.
	switch {
	case !shape.InPlace:
	case a.Kind == plan.Scatterv:
		recvs = sends[c.Rank:][:1]
	case a.Kind == plan.Alltoallv:
		sends = recvs
	default:
		sends = recvs[c.Rank:][:1]
	}
	e := coll.Edges{Sources: ranksFrom(0, len(recvs)), Targets: ranksFrom(0, c.Size()), Each: a.Kind != plan.Allgatherv}
	switch a.Kind {
	case plan.Gatherv:
		e.Targets = []int{a.Root}
	case plan.Scatterv:
		e.Sources, e.Targets = []int{a.Root}, e.Targets[:len(sends)]
	}
	u.alongEdges(e, sends, recvs)
}

// noteEdges follows describeEdges.
func (u *audit) noteEdges(a *VariedArguments) {
	e, _ := u.on.Edges(a.Kind, a.Root, a.Neighbors)
	send := &a.Send
	if a.Kind == plan.Bcast {
		send = &a.Recv
	}
	sends := send.parts(e.Sends(), a.Kind == plan.Scatterv || a.Kind == plan.Alltoallv)
	for i, item := range sends {
		if !e.Each || e.Targets[i] >= 0 {
			u.inputs = append(u.inputs, item)
		}
	}
	u.alongEdges(e, sends, a.Recv.parts(len(e.Sources), a.Kind.IsVector() && a.Kind != plan.Scatterv))
}

// alongEdges writes a card for each end of an edge.
func (u *audit) alongEdges(e coll.Edges, sends, recvs []Region) {
	peers := u.on.whole().Peers
	u.outgoing, u.expected = make([]check.Card, len(e.Targets)), make([]check.Card, len(e.Sources))
	for i, target := range e.Targets {
		if target >= 0 {
			u.outgoing[i] = u.card(sends[min(i, len(sends)-1)], " sends %v to rank %d", peers[target])
		}
	}
	for i, source := range e.Sources {
		if source >= 0 {
			u.expected[i] = u.card(recvs[i], " expects %v from rank %d", peers[source])
		}
	}
	e.Each = true
	u.edges = &e
}
