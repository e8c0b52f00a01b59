package coll

import "github.com/tutti-mpi/tutti/internal/rt/plan"

// The cost model. It only has to put a good algorithm first and the best among the first
// few, which the tuner then times. It is in integers, so that all ranks agree on any machine.

// medium is what moving data one way costs, in nanoseconds.
type medium struct {
	latency int // until the other rank has it
	handle  int // of the CPU at each end, for a message or a post
	inTrain int // likewise, in a loop of short calls that wait for no answer
	perKiB  int // likewise
	eager   int // bytes beyond which a message waits for its receiver
}

// The figures are fitted to tutti bench on 2, 7 and 32 ranks, but for a latency nearer a real network's.
var (
	byPost   = medium{latency: 250, handle: 35, inTrain: 60, perKiB: 95, eager: 1 << 62}
	onNode   = medium{latency: 250, handle: 160, inTrain: 160, perKiB: 200, eager: 8 << 10}
	overWire = medium{latency: 8000, handle: 4500, inTrain: 450, perKiB: 420, eager: 64 << 10}
)

const (
	turn        = 1600 // for a rank to get a crowded CPU from another
	combineKiB  = 40
	combineStep = 15
)

// work is one stage of an algorithm.
type work struct {
	rounds  int // each of which waits for the one before
	busiest int // messages that one rank sends or receives, whichever is more; or posts that it makes and reads
	total   int // the same for all ranks together
	bytes   int // in each, on average
}

// estimate adds up what a call costs.
type estimate struct {
	*Call
	bytes int // in an item
	time  int
}

// send adds a stage of messages.
func (e *estimate) send(w work) {
	if !e.Network {
		e.add(onNode, w)
		return
	}
	if e.nodes != nil { // a node's ranks share its link
		e.time += w.total / len(e.nodes) * kib(w.bytes, overWire.perKiB) / 2
	}
	e.add(overWire, w)
}

func (e *estimate) add(m medium, w work) {
	exchanged := (e.Kind == plan.Alltoall || e.Kind == plan.Allgather) && w.bytes >= 64<<10
	pulled, ends, room := m == onNode && (e.CPUs > 0 || exchanged), 2, 16<<10
	if m == byPost {
		ends, room = 1, 128<<10
	}
	if e.CPUs > 0 {
		m.latency = turn * e.Size / e.CPUs
	}
	switch {
	case w.bytes > m.eager:
		w.rounds, m.handle = 2*w.rounds, 3*m.handle
		if pulled { // the receiver makes the only copy
			m.perKiB = m.perKiB * 9 / 16
		}
	case !e.Kind.Rooted() || e.bytes >= 8<<10:
	case e.CPUs > 0: // in a loop, ranks run ahead and hide most of the wait
		m.latency, m.handle = m.latency*max(w.bytes, 1024)/room, m.inTrain
	default:
		m.latency, m.handle = m.latency/4, m.inTrain
	}
	each := m.handle + kib(w.bytes, m.perKiB)
	e.time += w.rounds * m.latency
	if e.CPUs == 0 {
		e.time += w.busiest * each
	} else { // others idle for some of the time that the busiest takes
		e.time += ends*w.total*each/e.CPUs + w.busiest*each/3
	}
}

// wait adds rounds that a loop cannot hide.
func (e *estimate) wait(rounds int) {
	if e.CPUs > 0 {
		e.time += rounds * turn * e.Size / e.CPUs
	} else {
		e.time += rounds * byPost.latency
	}
}

// across adds what an algorithm costs among so many leaders.
func (e *estimate) across(a *Algorithm, leaders int) {
	c := e.amongLeaders(leaders)
	stage := estimate{Call: &c, bytes: e.bytes}
	a.cost(&stage, a.width)
	e.time += stage.time
}

// combine adds the arithmetic of so many combinations by the busiest rank, and by all.
func (e *estimate) combine(busiest, total, bytes int) {
	if e.CPUs > 0 {
		busiest = max(busiest, total/e.CPUs)
	}
	e.time += busiest * (combineStep + kib(bytes, combineKiB))
}

// strides adds what it costs to take a row of items in so many passes, on a crowded node.
func (e *estimate) strides(passes int) {
	if e.CPUs > 0 && passes > 1 && e.bytes >= 64<<10 {
		e.time += e.time / 4
	}
}

// copies adds so many local copies by every rank.
func (e *estimate) copies(count, bytes int) { e.combine(count, count*e.Size, bytes) }

// fan returns the levels of a k-nomial tree over so many ranks, and the children of its root.
func fan(radix, ranks int) (levels, children int) {
	for span := 1; span < ranks; span *= radix {
		levels, children = levels+1, children+min(radix, divCeil(ranks, span))-1
	}
	return levels, children
}

// tree returns the work of passing the same number of bytes along each edge of such a tree.
func tree(radix, ranks, bytes int) work {
	levels, children := fan(radix, ranks)
	return work{levels, children, ranks - 1, bytes}
}

func kib(bytes, rate int) int { return bytes * rate >> 10 }

func logCeil(base, n int) (log int) {
	for power := 1; power < n; power *= base {
		log++
	}
	return log
}

func divCeil(a, b int) int { return (a + b - 1) / b }
