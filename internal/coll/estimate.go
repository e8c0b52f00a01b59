package coll

// The cost model. It only has to put a good algorithm first and the best among the first
// few, which the tuner then times. It is in integers, so that all ranks agree on any machine.

// medium is what moving data one way costs, in nanoseconds.
type medium struct {
	latency int // until the other rank has it
	handle  int // of the CPU at each end, for a message or a post
	perKiB  int // likewise
	eager   int // bytes beyond which a message waits for its receiver
}

var (
	byPost   = medium{latency: 90, handle: 12, perKiB: 70, eager: 1 << 62}
	onNode   = medium{latency: 150, handle: 45, perKiB: 100, eager: 8 << 10}
	overWire = medium{latency: 6000, handle: 2200, perKiB: 180, eager: 64 << 10}
)

const (
	turn        = 1500 // for a rank to get a crowded CPU from another
	combineKiB  = 40
	combineStep = 12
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
	each := m.handle + kib(w.bytes, m.perKiB)
	if w.bytes > m.eager {
		w.rounds, each = 2*w.rounds, each+2*m.handle
	} else if e.Kind.Rooted() && w.bytes < 8<<10 { // in a loop, ranks run ahead and hide most of the wait
		m.latency /= 4
		if e.CPUs > 0 {
			w.rounds = w.rounds * max(w.bytes, 256) >> 15
		}
	}
	if e.CPUs == 0 {
		e.time += w.rounds*m.latency + w.busiest*each
		return
	}
	if m != byPost {
		w.total *= 2 // both ends
	}
	e.time += w.rounds*turn*e.Size/e.CPUs + max(w.busiest*each, w.total*each/e.CPUs)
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
