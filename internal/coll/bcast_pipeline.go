package coll

// The pipelined broadcast passes the item down a chain of ranks in segments. It wins when there are
// many more segments than ranks, since all links are then busy at once.
//
// Cost: n-2 + m/s rounds, for segments of s bytes; each rank sends m bytes.
var bcastPipeline = &Algorithm{Name: "pipeline", fits: moreThanTwoRanks, minBytes: 2 * pipelineSegment, build: bcastByChain, cost: func(e *estimate, _ int) {
	e.send(chain(e.Size, e.bytes))
}}

// pipelineSegment is the size of a segment. It is the eager limit of the network.
const pipelineSegment = 64 << 10

func moreThanTwoRanks(c *Call) bool { return c.Size > 2 }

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
