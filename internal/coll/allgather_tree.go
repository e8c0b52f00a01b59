package coll

// A flat gather and broadcast wins for small items on a crowded node, where all
// the messages are paid for by the same few CPUs.
// Cost: 2 rounds; 2(n-1) messages in all, half of them of nm bytes.
var allgatherFlat = &Algorithm{"flat", gatherAndBcast, all}

func gatherAndBcast(b *builder, radix int) {
	n := b.tree(radix)
	b.gather(n)
	b.wait()
	b.bcast(n, b.out(0, b.Size))
}
