package cma

import (
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/tutti-mpi/tutti/internal/rt/node/nodetest"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

func TestTheFasterRouteCarriesNearlyAll(t *testing.T) {
	var c Chooser
	// The faster route changes halfway. The times dwarf any that the test itself takes.
	for _, cmaIsFaster := range []bool{true, false} {
		slow := 0
		for i := range 600 {
			took := uint64(200e6)
			if c.Choose(1, 1<<20, Elapsed) != cmaIsFaster {
				took *= 2
				slow += i / 300
			}
			c.timed.since -= took
			c.Received(1, 1<<20)
		}
		if slow == 0 || slow > (300/retryEvery+1)*tryLength {
			t.Errorf("%d of the last 300 messages took the slower route", slow)
		}
	}
}

func TestWorkCountsBothRanksCopiesAndNoWaiting(t *testing.T) {
	for ringTicks, wantCMA := range map[uint64]bool{40e6: false, 60e6: true} {
		var c Chooser
		for range openingMessages {
			copying, sender, waiting := ringTicks, uint32(50e6), uint64(500e6)
			if c.Choose(1, 1<<20, Work) {
				copying, sender, waiting = 100e6, 0, 0
			}
			c.AfterCopy(c.BeforeCopy(1)-copying, 1<<20, sender)
			c.timed.since -= copying + waiting
			c.Received(1, 1<<20)
		}
		if got := c.Choose(1, 1<<20, Work); got != wantCMA {
			t.Errorf("with %d ticks for a copy out of the ring, 50e6 into it and 100e6 for CMA, choosing CMA is %v", ringTicks, got)
		}
	}
}

func TestBothSidesCopyEveryPieceAndNoneAfterwards(t *testing.T) {
	const size = 4*MinCooperative + 5
	nodes, words := nodetest.Pair(t), nodetest.Mapped[[2]atomic.Uint64](t)
	receiver, sender := nodetest.Mapped[Link](t), nodetest.Mapped[Link](t)
	receiver.Open(nodes[0].Block(1), &words[0], &words[1], true)
	sender.Open(nodes[1].Block(0), &words[1], &words[0], true)
	if !receiver.Usable() {
		t.Skip("the kernel refuses CMA")
	}
	from, to := nodetest.Mapped[[size]byte](t), nodetest.Mapped[[size]byte](t)
	_, _ = rand.NewChaCha8([32]byte{}).Read(from[:]) // it never fails
	for i, helps := range []int{0, 3, 100, 0, 2} {
		expectsHelp := i < 3
		clear(to[:])
		sender.StartHelp(Span{raw.Addr(from), raw.Addr(to), size}, receiver.StartRead(Span{raw.Addr(to), raw.Addr(from), size}, expectsHelp))
		for i := 0; i < helps && sender.Helping(); i++ {
			sender.Help()
		}
		result := Moved
		for result == Moved {
			result = receiver.Read(0)
		}
		if result != Done || *to != *from {
			t.Fatalf("with %d pieces from the sender, the result is %d, or the bytes differ", helps, result)
		}
		clear(to[:])
		sender.Help()
		if sender.Helping() || slices.Max(to[:]) != 0 {
			t.Fatal("the sender has written to a closed copy")
		}
	}
}
