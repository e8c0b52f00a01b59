package arena

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

func TestBlocksDoNotOverlap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var a Arena
		defer a.Release()
		var live [][]byte
		free := func(i int) {
			if block := live[i]; block[0] != byte(len(block)) || block[len(block)-1] != byte(len(block)) {
				t.Fatalf("a block of %d bytes has been overwritten", len(block))
			}
			a.Free(raw.Addr(&live[i][0]), len(live[i]))
			live = slices.Delete(live, i, i+1)
		}
		for _, n := range rapid.SliceOf(rapid.IntRange(1, 9<<20)).Draw(t, "sizes") {
			if n%3 == 0 && len(live) > 0 {
				free(n % len(live))
			}
			block := raw.Bytes(a.Alloc(n), n)
			block[0], block[n-1] = byte(n), byte(n)
			live = append(live, block)
		}
		for len(live) > 0 {
			free(0)
		}
	})
}

func TestTrimGivesSlabsBack(t *testing.T) {
	var a Arena
	defer a.Release()
	blocks := make([]uintptr, 40*slabSize/4096)
	for i := range blocks {
		blocks[i] = a.Alloc(4096)
	}
	for _, block := range blocks {
		a.Free(block, 4096)
		if a.ShouldTrim() {
			a.Trim()
		}
	}
	if left := a.mappings.Len(); left > 2*keptSlabs {
		t.Errorf("%d slabs are left", left)
	}
}
