package launch

import (
	"slices"
	"testing"
)

func TestOnlyTwoLikeQuietRoundsAreAHang(t *testing.T) {
	type round = map[int]seen
	sender, receiver := seen{Quiet: true, Blocked: true, Stirs: 4, Sent: 3}, seen{Quiet: true, Blocked: true, Stirs: 2, Received: 3}
	with := func(change func(*seen)) round {
		changed := receiver
		change(&changed)
		return round{0: sender, 1: changed}
	}
	still, awake, inFlight := with(func(*seen) {}), with(func(s *seen) { s.Quiet = false }), with(func(s *seen) { s.Received-- })
	exited, allExited := with(func(s *seen) { s.Blocked = false }), round{0: {Quiet: true}}
	active, ran := with(func(s *seen) { s.Activity.What = "a timer" }), with(func(s *seen) { s.Activity.Switches++ })
	for name, c := range map[string]struct {
		rounds []round
		stuck  bool
	}{
		"still":            {[]round{still, still}, true},
		"a host exited":    {[]round{exited, exited}, true},
		"active":           {slices.Repeat([]round{active}, 2+activeLooks), false},
		"active before":    {[]round{active, still}, false},
		"no longer active": {[]round{active, still, still}, true},
		"a thread ran":     {[]round{still, ran}, false},
		"one round":        {[]round{still}, false},
		"awake":            {[]round{awake, awake}, false},
		"awake between":    {[]round{still, awake, still}, false},
		"in flight":        {[]round{inFlight, inFlight}, false},
		"all exited":       {[]round{allExited, allExited}, false},
		"stirred":          {[]round{still, with(func(s *seen) { s.Stirs++ })}, false},
		"another program":  {[]round{still, with(func(s *seen) { s.Program++ })}, false},
	} {
		var v vigil
		var stuck bool
		for _, v.answers = range c.rounds {
			stuck = v.conclude()
		}
		if stuck != c.stuck {
			t.Errorf("%s: stuck is %t", name, stuck)
		}
	}
}
