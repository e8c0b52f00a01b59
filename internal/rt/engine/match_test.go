package engine

import (
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// The queues grow deep and drain again, so that they are walked at some times and indexed at others.
func TestDeepQueuesMatchAsListsDo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		var a arena
		defer a.release()
		var posted postedQueues
		var early earlyQueues
		posted.byKey.resize(&a, 4)
		early.byKey.resize(&a, 4)
		var receives []*Request
		var messages []*message
		for step := range 2000 {
			k := key{uint64(random.IntN(2)), random.Int32N(3), random.Int32N(4)}
			if arrives := random.IntN(10) < 1+8*(step/100%2); arrives {
				i := slices.IndexFunc(receives, func(r *Request) bool { return k.as(r.key.pattern()) == r.key })
				if got := posted.take(&a, k); i < 0 && got != nil || i >= 0 && got != receives[i] {
					t.Fatalf("%v matched %+v, want receive %d", k, got, i)
				} else if i >= 0 {
					receives = slices.Delete(receives, i, i+1)
					continue
				}
				m := raw.At[message](a.alloc(messageSize))
				m.key, messages = k, append(messages, m)
				early.add(&a, m)
				continue
			}
			k = k.as(max(random.IntN(2*patterns)-patterns, 0))
			i := slices.IndexFunc(messages, func(m *message) bool { return m.key.as(k.pattern()) == k })
			switch got := early.find(&a, k); {
			case i < 0 && got != nil || i >= 0 && got != messages[i]:
				t.Fatalf("%v found %+v, want message %d", k, got, i)
			case i >= 0:
				early.remove(got)
				messages = slices.Delete(messages, i, i+1)
			case len(receives) > 0 && random.IntN(8) == 0:
				i = random.IntN(len(receives))
				posted.remove(receives[i])
				receives = slices.Delete(receives, i, i+1)
			default:
				r := raw.At[Request](a.alloc(256))
				r.key, receives = k, append(receives, r)
				posted.add(r)
			}
			if posted.empty() != (len(receives) == 0) {
				t.Fatalf("%d receives are posted, and empty is %v", len(receives), posted.empty())
			}
		}
	})
}
