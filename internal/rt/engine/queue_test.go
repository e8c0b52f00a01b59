package engine

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

func TestQueueMapFollowsAMapOfSlices(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var a arena
		defer a.release()
		var m queueMap
		m.resize(&a, 4)
		model := map[key][]raw.Ref[chain]{}
		for _, n := range rapid.SliceOfN(rapid.IntRange(0, 1<<10), 100, 400).Draw(t, "steps") {
			k := key{context: uint64(n & 1), source: int32(n >> 1 & 3), tag: int32(n >> 3 & 7)}
			if members := model[k]; n>>6&1 == 0 || len(members) == 0 {
				c := raw.At[chain](a.alloc(1))
				m.push(&a, k, c)
				model[k] = append(members, raw.RefTo(c))
			} else {
				i := n >> 7 % len(members)
				m.remove(m.find(k), members[i].Ptr())
				model[k] = slices.Delete(members, i, i+1)
			}
			for k, want := range model {
				var got []raw.Ref[chain]
				for c := m.bucket(m.find(k)).head; c != 0; c = c.Ptr().next {
					got = append(got, c)
				}
				if !slices.Equal(got, want) {
					t.Fatalf("%v has %v, want %v", k, got, want)
				}
			}
		}
	})
}
