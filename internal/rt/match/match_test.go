package match

import (
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/tutti-mpi/tutti/internal/rt/arena"
	"github.com/tutti-mpi/tutti/internal/rt/list"
	"github.com/tutti-mpi/tutti/internal/rt/node/nodetest"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// The queues grow deep and drain again, so that they are walked at some times and indexed at others.
func TestDeepQueuesMatchAsListsDo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		memory := nodetest.Arena(t)
		var posted Posted
		var unexpected Unexpected
		posted.Init(memory)
		unexpected.Init(memory)
		var receives []*Entry
		var messages []*Message
		for step := range 2000 {
			k := Key{uint64(random.IntN(2)), random.Int32N(3), random.Int32N(4)}
			if arrives := random.IntN(10) < 1+8*(step/100%2); arrives {
				i := slices.IndexFunc(receives, func(r *Entry) bool { return k.as(r.Key.pattern()) == r.Key })
				if got := posted.Take(k); i < 0 && got != nil || i >= 0 && got != receives[i] {
					t.Fatalf("%v matched %+v, want receive %d", k, got, i)
				} else if i >= 0 {
					receives = slices.Delete(receives, i, i+1)
					continue
				}
				m := arena.New[Message](memory)
				m.Key = k
				messages = append(messages, m)
				unexpected.Add(m)
				continue
			}
			k = k.as(max(random.IntN(2*patterns)-patterns, 0))
			i := slices.IndexFunc(messages, func(m *Message) bool { return m.Key.as(k.pattern()) == k })
			switch got := unexpected.Find(k); {
			case i < 0 && got != nil || i >= 0 && got != messages[i]:
				t.Fatalf("%v found %+v, want message %d", k, got, i)
			case i >= 0:
				unexpected.Remove(got)
				messages = slices.Delete(messages, i, i+1)
			case len(receives) > 0 && random.IntN(8) == 0:
				i = random.IntN(len(receives))
				posted.Remove(receives[i])
				receives = slices.Delete(receives, i, i+1)
			default:
				r := arena.New[Entry](memory)
				r.Key = k
				receives = append(receives, r)
				posted.Add(r)
			}
			if posted.Empty() != (len(receives) == 0) {
				t.Fatalf("%d receives are posted, and Empty is %v", len(receives), posted.Empty())
			}
		}
	})
}

func TestIndexFollowsAMapOfSlices(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		memory := nodetest.Arena(t)
		x := index{memory: raw.RefTo(memory)}
		x.resize(4)
		model := map[Key][]*list.Node{}
		for _, n := range rapid.SliceOfN(rapid.IntRange(0, 1<<10), 100, 400).Draw(t, "steps") {
			k := Key{Context: uint64(n & 1), Source: int32(n >> 1 & 3), Tag: int32(n >> 3 & 7)}
			if members := model[k]; n>>6&1 == 0 || len(members) == 0 {
				member := arena.New[list.Node](memory)
				x.push(k, member)
				model[k] = append(members, member)
			} else {
				i := n >> 7 % len(members)
				x.remove(k, members[i])
				model[k] = slices.Delete(members, i, i+1)
			}
			for k, want := range model {
				var got []*list.Node
				for member := x.first(k); member != nil; member = member.Next.Ptr() {
					got = append(got, member)
				}
				if !slices.Equal(got, want) {
					t.Fatalf("%v has %v, want %v", k, got, want)
				}
			}
		}
	})
}
