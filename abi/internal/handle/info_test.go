package handle

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestInfoKeepsItsOrder(t *testing.T) {
	var info Info
	var want []string
	random := rand.New(rand.NewPCG(1, 2))
	for step := range 4000 {
		key := strconv.Itoa(random.IntN(100))
		i := slices.Index(want, key)
		if growing := step/500%2 == 0; growing == (random.IntN(8) > 0) {
			info.Set(key, key)
			if i < 0 {
				want = append(want, key)
			}
		} else if info.Delete(key) {
			want = slices.Delete(want, i, i+1)
		}
		if _, beyond := info.Key(len(want)); beyond || info.Len() != len(want) {
			t.Fatalf("step %d: %d keys, want %d", step, info.Len(), len(want))
		}
		for n, key := range want {
			got, _ := info.Key(n)
			if value, _ := info.Get(key); got != key || value != key {
				t.Fatalf("step %d: key %d is %q, want %q, whose value is %q", step, n, got, key, value)
			}
		}
	}
}
