package coll

// Recursive doubling wins for a small item when every rank has a CPU.
// Cost: lg rounds, in each of which a rank sends and combines m bytes (twice
// that if it plays two seats).
var allreduceDoubling = &Algorithm{Name: "doubling", build: allreduceByDoubling}

func allreduceByDoubling(b *builder, _ int) { b.butterfly(b.out(0, 1)) }
