package coll

// Passing an item down a chain in segments wins when it has many more of them than there
// are ranks, since all links then carry one at once.
// Cost: n-2 + m/s rounds, for segments of s bytes; each rank sends m bytes.
var bcastChain = &Algorithm{Name: "pipeline", fits: segmentsPay, least: 2 * pipelineSegment, build: bcastByChain, cost: func(e *estimate, _ int) {
	e.send(chain(e.Size, e.bytes))
}}

// pipelineSegment is the longest message that crosses a network without waiting for its receiver.
const pipelineSegment = 64 << 10

func segmentsPay(c *Call) bool { return c.Size > 2 }

func bcastByChain(b *builder, _ int) {
	b.plan.Segment = pipelineSegment
	if b.Rank != b.Root {
		b.recv(b.behind(1), b.out(0, 1))
		b.wait()
	}
	if b.ahead(1) != b.Root {
		b.send(b.ahead(1), b.out(0, 1))
	}
}

func chain(ranks, bytes int) work {
	segments := max(divCeil(bytes, pipelineSegment), 1)
	return work{ranks - 1 + segments/4, ranks - 2 + 2*segments, (ranks - 1) * segments, bytes / segments}
}
