package cancelflag

import (
	"testing"

	"github.com/tutti-mpi/tutti/internal/rt/node/nodetest"
)

func TestOnlyTheFirstFlipWinsEachTimeAFlagIsUsed(t *testing.T) {
	nodes, memory := nodetest.Pair(t), nodetest.Arena(t)
	sender, receiver := Pool{Table: TableOf(nodes[0], 0)}, TableOf(nodes[1], 0)
	defer sender.Close()
	defer receiver.Close()
	for range maxFlags - 1 {
		sender.Take()
	}
	for use := range 3 {
		f := sender.Take()
		if f == 0 || sender.Take() != 0 {
			t.Fatal("the pool does not have exactly one flag left")
		}
		if receiver.Flipped(f) || !receiver.Flip(f) || !sender.Flipped(f) || sender.Flip(f) {
			t.Fatalf("in use %d, the wrong side has won", use)
		}
		sender.Put(f, memory)
	}
}
