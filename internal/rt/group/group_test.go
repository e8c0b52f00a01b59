package group

import (
	"errors"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/tutti-mpi/tutti/internal/fault"
)

func drawPeers(t *rapid.T) []int32 {
	peers := rapid.SliceOfDistinct(rapid.Int32Range(0, 7), rapid.ID).Draw(t, "peers")
	if rapid.Bool().Draw(t, "consecutive") {
		for i := range peers {
			peers[i] = peers[0] + int32(i)
		}
	}
	return peers
}

func rankIn(peers []int32, peer int32) int {
	if rank := slices.Index(peers, peer); rank >= 0 {
		return rank
	}
	return Undefined
}

func expect(t *rapid.T, what string, g *Group, peers []int32) {
	if !slices.Equal(g.Peers(), peers) || g.Size() != len(peers) || (g == Empty) != (len(peers) == 0) {
		t.Fatalf("%s = %v, want %v", what, g.Peers(), peers)
	}
	for peer := int32(-1); peer < 17; peer++ {
		if got, want := g.Rank(peer), rankIn(peers, peer); got != want {
			t.Fatalf("%s: Rank(%d) = %d, want %d", what, peer, got, want)
		}
	}
}

func TestTwoGroups(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := drawPeers(t), drawPeers(t)
		if rapid.Bool().Draw(t, "permuted") {
			b = rapid.Permutation(a).Draw(t, "b")
		}
		g, h := New(a), New(b)
		var shared, own []int32
		ranks, translated := []int{ProcNull}, []int{ProcNull}
		for rank, peer := range a {
			if slices.Contains(b, peer) {
				shared = append(shared, peer)
			} else {
				own = append(own, peer)
			}
			ranks, translated = append(ranks, rank), append(translated, rankIn(b, peer))
		}
		expect(t, "Intersection", g.Intersection(h), shared)
		expect(t, "Difference", g.Difference(h), own)
		expect(t, "Union", h.Union(g), slices.Concat(b, own))
		got := make([]int32, len(ranks))
		for i, rank := range ranks {
			got[i] = int32(rank)
		}
		if err := g.Translate(got, h, got); err != nil || !slices.EqualFunc(got, translated, func(a int32, b int) bool { return int(a) == b }) {
			t.Fatalf("Translate = %v, %v, want %v", got, err, translated)
		}
		if err := g.Translate([]int32{int32(len(a))}, h, nil); !errors.Is(err, fault.Rank) {
			t.Fatalf("Translate of a bad rank: %v", err)
		}
		want := Unequal
		if slices.Equal(a, b) {
			want = Ident
		} else if len(shared) == len(a) && len(shared) == len(b) {
			want = Similar
		}
		if got := g.Compare(h); got != want {
			t.Fatalf("Compare = %v, want %v", got, want)
		}
		kept := slices.Clone(a)
		clear(a)
		expect(t, "the operand", g, kept)
	})
}

func TestSubsets(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		peers := rapid.Permutation([]int32{0, 1, 2, 3, 5, 8, 9, 10, 11, 14, 15}).Draw(t, "peers")
		var ranges [][3]int
		var ranks []int
		for range rapid.IntRange(0, 3).Draw(t, "ranges") {
			first, last := rapid.IntRange(0, 11).Draw(t, "first"), rapid.IntRange(-1, 12).Draw(t, "last")
			stride := rapid.IntRange(1, 5).Draw(t, "stride")
			if last < first {
				stride = -stride
			}
			ranges = append(ranges, [3]int{first, last, stride})
			for i := range (last-first)/stride + 1 {
				ranks = append(ranks, first+i*stride)
			}
		}
		var in, out []int32
		valid := true
		for i, rank := range ranks {
			valid = valid && rank >= 0 && rank < len(peers) && slices.Index(ranks, rank) == i
			if valid {
				in = append(in, peers[rank])
			}
		}
		for _, peer := range peers {
			if !slices.Contains(in, peer) {
				out = append(out, peer)
			}
		}
		check := func(what string, want []int32) func(*Group, error) {
			return func(g *Group, err error) {
				if valid && err == nil {
					expect(t, what, g, want)
				} else if valid || !errors.Is(err, fault.Rank) {
					t.Fatalf("%s of %v: error %v", what, ranks, err)
				}
			}
		}
		g := New(peers)
		check("Incl", in)(g.Incl(ranks))
		check("Excl", out)(g.Excl(ranks))
		check("RangeIncl", in)(g.RangeIncl(ranges))
		check("RangeExcl", out)(g.RangeExcl(ranges))
	})
}

func TestExtremeRanges(t *testing.T) {
	g := New([]int32{4, 5, 6})
	for r, want := range map[[3]int]fault.Class{
		{0, 2, 0}:                     fault.Arg,
		{0, 2, -1}:                    fault.Arg,
		{2, 0, 1}:                     fault.Arg,
		{-1, 2, 1}:                    fault.Rank,
		{0, math.MaxInt, 1}:           fault.Rank,
		{2, math.MinInt, -1}:          fault.Rank,
		{2, math.MinInt, math.MinInt}: fault.Rank,
		{1, math.MaxInt, math.MaxInt}: fault.Success,
		{0, 3, 2}:                     fault.Success,
	} {
		if _, err := g.RangeIncl([][3]int{r}); fault.ClassOf(err) != want {
			t.Errorf("range %v: error %v, want %v", r, err, want)
		}
	}
}
