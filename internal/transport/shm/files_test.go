package shm

import (
	"slices"
	"testing"

	"github.com/tutti-mpi/tutti/internal/rt/layout"
)

func TestFileSizes(t *testing.T) {
	for _, ranks := range []int{1, 2, 33, 256, 1024, layout.MaxNodeRanks} {
		for limit := 1000; limit < 1<<45; limit += limit / 3 {
			sizes, err := fileSizes(ranks, limit)
			if err != nil {
				if ranks <= 256 && limit >= 10<<20 {
					t.Errorf("%d ranks, limit %d: %v", ranks, limit, err)
				}
				continue
			}
			data := sizes[0] - EngineOffset - layout.ControlSize(ranks)
			if len(sizes) > 1 {
				data = (len(sizes) - 1) * sizes[1]
			}
			if slices.Max(sizes) > limit || len(sizes) > maxFiles || data < layout.RingsSize(ranks) {
				t.Errorf("%d ranks, limit %d: got %v", ranks, limit, sizes)
			}
		}
	}
}
