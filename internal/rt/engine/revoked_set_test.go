package engine

import (
	"testing"

	"github.com/tutti-mpi/tutti/internal/rt/arena"
	"github.com/tutti-mpi/tutti/internal/rt/match"
)

func TestRevokedSetIsExactAndSmall(t *testing.T) {
	const makers, counts = 5, 30000
	var memory arena.Arena
	defer memory.Release()
	var s revokedSet
	for count := uint64(3); count < counts; count += 3 {
		s.add(&memory, match.NewContext(int(count%makers), count), count%2 == 0)
	}
	s.add(&memory, match.WorldContext, false)
	for maker := range makers {
		for count := uint64(1); count < counts; count++ {
			context, want := match.NewContext(maker, count), count%3 == 0 && int(count%makers) == maker
			for _, derived := range []uint64{context, context | derivedContexts} {
				if revoked, forwarded := s.lookUp(derived); revoked != want || forwarded != (want && count%2 == 0) {
					t.Fatalf("context %#x: revoked %t, forwarded %t", derived, revoked, forwarded)
				}
			}
		}
	}
	world, _ := s.lookUp(match.WorldContext)
	if self, _ := s.lookUp(match.SelfContext); !world || self {
		t.Errorf("the world is revoked: %t; self is: %t", world, self)
	}
	if bytes := s.size * revokedBlockSize; bytes > 2*makers*counts {
		t.Errorf("it takes %d bytes", bytes)
	}
}
