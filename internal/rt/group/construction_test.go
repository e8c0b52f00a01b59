package group

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestMakesAgreesWithTheConstructors(t *testing.T) {
	groups := rapid.Map(rapid.SliceOfNDistinct(rapid.Int32Range(0, 4), 0, 5, rapid.ID), New)
	numbers := rapid.Int32Range(-1, 5)
	rapid.Check(t, func(t *rapid.T) {
		for range 100 {
			k := Construction{Kind: Constructor(rapid.IntRange(0, int(ByDifference)).Draw(t, "kind")), From: groups.Draw(t, "from"), Other: groups.Draw(t, "other")}
			var want *Group // nil after an error
			inOrder := true
			switch {
			case k.Kind == ByUnion:
				want = k.From.Union(k.Other)
			case k.Kind == ByIntersection:
				want = k.From.Intersection(k.Other)
			case k.Kind == ByDifference:
				want = k.From.Difference(k.Other)
			case rapid.Bool().Draw(t, "ranges"):
				var ranges [][3]int
				for range rapid.IntRange(0, 2).Draw(t, "count") {
					r := [3]int32{numbers.Draw(t, "first"), numbers.Draw(t, "last"), rapid.Int32Range(-2, 2).Draw(t, "stride")}
					k.Ranges, ranges = append(k.Ranges, r), append(ranges, [3]int{int(r[0]), int(r[1]), int(r[2])})
				}
				want, _ = k.From.RangeIncl(ranges)
			default:
				k.Ranks = rapid.SliceOfN(numbers, 0, 3).Draw(t, "ranks")
				var ranks []int
				for _, rank := range k.Ranks {
					ranks = append(ranks, int(rank))
				}
				want, _ = k.From.Incl(ranks)
			}
			if k.Kind == ByExcl && want != nil {
				inOrder = slices.IsSortedFunc(want.peers, func(a, b int32) int { return k.From.Rank(a) - k.From.Rank(b) })
				want = k.From.Difference(want)
			}
			if want != nil && inOrder && !k.Makes(want) {
				t.Fatalf("%+v does not make its result, %v", k, want.peers)
			}
			for _, g := range []*Group{Empty, k.From, groups.Draw(t, "any")} {
				if k.Makes(g) && (want == nil || g.Compare(want) != Ident) {
					t.Fatalf("%+v makes %v", k, g.peers)
				}
			}
		}
	})
}
