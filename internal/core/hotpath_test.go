package core

import (
	"cmp"
	"maps"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// hotCalls returns the calls that a program makes in its inner loop, on a rank that sends to itself.
func hotCalls(t tester) map[string]func() {
	c := openJob(t, 1, settings.Defaults(), time.Hour)[0]
	words := heap[int64](2)
	t.Cleanup(func() { runtime.KeepAlive(words) })
	out, in := regionOf(words[:1], datatype.Int64), regionOf(words[1:], datatype.Int64)
	check := func(errs ...error) { // must's call of Helper would outweigh what is timed
		if err := cmp.Or(errs...); err != nil {
			t.Fatal(err)
		}
	}
	return map[string]func(){
		"blocking": func() {
			var s Status
			check(c.Do(&Transfer{Buffer: out}, &s))
			check(c.Do(&Transfer{Mode: Receive, Buffer: in}, &s))
		},
		"nonblocking": func() {
			receive, err := c.Start(&Transfer{Mode: Receive, Buffer: in})
			send, sendErr := c.Start(&Transfer{Buffer: out})
			check(err, sendErr)
			_, err = c.p.Wait(background, &receive)
			_, sendErr = c.p.Wait(background, &send)
			check(err, sendErr)
		},
		"exchange": func() {
			check(c.Exchange(&Transfer{Buffer: out}, &Transfer{Mode: Receive, Buffer: in}, false, new(Status)))
		},
		"allreduce": func() {
			check(c.Collective(&Arguments{Kind: plan.Allreduce, Send: out, Recv: in, Op: Op{Predefined: reduce.Sum}}))
		},
	}
}

func TestHotCallsDoNotAllocate(t *testing.T) {
	for name, call := range hotCalls(t) {
		if allocations := testing.AllocsPerRun(1000, call); allocations != 0 {
			t.Errorf("%s: %v allocations", name, allocations)
		}
	}
}

func BenchmarkHotCalls(b *testing.B) {
	calls := hotCalls(b)
	for _, name := range slices.Sorted(maps.Keys(calls)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				calls[name]()
			}
		})
	}
}
