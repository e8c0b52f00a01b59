package coll

import "github.com/tutti-mpi/tutti/internal/rt/plan"

// In the shared-memory v-collectives a rank posts its short items, all at once, and sends each long one as a message. So
// the plan holds for any counts. They win on one node, unless most items are empty.
//
// Cost: 1 round; a rank makes at most one post, and reads one of each rank that it receives from.
var (
	gathervShared    = &Algorithm{Name: "shared", fits: canPost, build: gathervByPosts, cost: gatherShared.cost}
	scattervShared   = &Algorithm{Name: "shared", fits: canPostRows, build: scattervByPosts, cost: scatterShared.cost}
	allgathervShared = &Algorithm{Name: "shared", fits: canPost, build: allgathervByPosts, cost: allgatherShared.cost}
	alltoallvShared  = &Algorithm{Name: "shared", fits: canPostRows, build: alltoallvByPosts, cost: postRowsCost, width: all, temps: inPlaceTemps}
)

func gathervByPosts(b *builder, _ int) {
	b.useShortPosts(1, false)
	if b.Rank == b.Root {
		b.fetchAll(0, b.ownItem())
		return
	}
	b.postShort(b.ownItem(), nothing)
	b.sendLong(b.Root, b.ownItem())
}

func scattervByPosts(b *builder, _ int) {
	b.useShortPosts(b.Size, false)
	if b.Rank != b.Root {
		b.fetch(b.out(0, 1), b.Root, b.Rank)
		return
	}
	b.postRow()
	if !b.InPlace {
		b.copy(b.out(0, 1), b.in(b.Rank, 1))
	}
}

func allgathervByPosts(b *builder, _ int) {
	b.useShortPosts(1, true)
	b.postShort(b.ownItem(), nothing)
	for d := 1; d < b.Size; d++ {
		b.sendLong(b.behind(d), b.ownItem())
	}
	b.fetchAll(0, b.ownItem())
}

func alltoallvByPosts(b *builder, window int) {
	if b.InPlace { // a long item would be overwritten before it had left
		alltoallByExchange(b, window)
		return
	}
	b.useShortPosts(b.Size, true)
	b.postRow()
	b.fetchAll(b.Rank, b.in(b.Rank, 1))
}

// useShortPosts is usePosts for one round of PostShort. That takes a single pass, since the ranks could not agree on more.
func (b *builder) useShortPosts(widest int, synchronizes bool) {
	b.usePosts(1, widest, synchronizes)
	b.plan.PassBytes, b.plan.ShortLimit = 0, plan.PostLimit/widest&^63-plan.SizeBytes
}

func (b *builder) postShort(src, hole plan.Span) {
	b.add(plan.Step{Op: plan.PostShort, Dst: b.posted(0, b.Rank, plan.Span{Count: src.Count}), Src: src, Right: hole})
}

func (b *builder) sendLong(peer int, src plan.Span) {
	b.add(plan.Step{Op: plan.SendLong, Peer: int32(peer), Src: src})
}

// fetch fills dst with an item of a rank's post.
func (b *builder) fetch(dst plan.Span, rank, item int) {
	b.add(plan.Step{Op: plan.Fetch, Dst: dst, Src: b.posted(0, rank, b.in(item, 1))})
}

// postRow offers each other rank its item of In.
func (b *builder) postRow() {
	b.postShort(b.in(0, b.Size), b.in(b.Rank, 1))
	for d := 1; d < b.Size; d++ {
		b.sendLong(b.behind(d), b.in(b.behind(d), 1))
	}
}

// fetchAll fills Out with own, and with an item of each other rank's post.
func (b *builder) fetchAll(item int, own plan.Span) {
	b.copy(b.out(b.Rank, 1), own)
	for d := 1; d < b.Size; d++ {
		b.fetch(b.out(b.ahead(d), 1), b.ahead(d), item)
	}
}
