package coll

// Recursive doubling wins for a small item when every rank has a CPU.
//
// Cost: lg rounds, in each of which a rank sends and combines m bytes (twice that if it acts for
// two virtual ranks; see butterfly.go).
var allreduceDoubling = &Algorithm{Name: "doubling", build: allreduceByDoubling, cost: allreduceByDoublingCost, temps: butterflyTemps}

func allreduceByDoubling(b *builder, _ int) { b.butterfly(b.out(0, 1)) }

func allreduceByDoublingCost(e *estimate, _ int) {
	rounds := logCeil(2, e.Size)
	e.send(work{rounds, butterflyMessages(rounds, e.Size), rounds * ceilPow2(e.Size), e.bytes})
	e.combine(butterflyMessages(rounds, e.Size), rounds*e.Size, e.bytes)
}
