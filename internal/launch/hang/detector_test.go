package hang

import (
	"slices"
	"testing"
)

// detect returns a new detector's result for each round of samples.
func detect(rounds ...map[int]Sample) (results []Result) {
	d := NewDetector(len(rounds[0]))
	for host := range rounds[0] {
		d.SetStalled(host, Stalled{true})
	}
	for _, samples := range rounds {
		var result Result
		d.StartRound(func(host int, request any) {
			result = d.Add(host, SampleReply{request.(SampleRequest).Round, samples[host]})
		})
		results = append(results, result)
	}
	return results
}

func TestAnActiveJobIsReportedOnce(t *testing.T) {
	active := map[int]Sample{0: {Quiet: true, AnyAlive: true, Activity: Activity{What: "a timer"}}}
	got := detect(slices.Repeat([]map[int]Sample{active}, activeRounds+3)...)
	if want := append(slices.Repeat([]Result{Undecided}, activeRounds+1), MaybeStuck, StillMaybeStuck); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOnlyTwoLikeQuietRoundsAreAHang(t *testing.T) {
	type round = map[int]Sample
	sender, receiver := Sample{Quiet: true, AnyAlive: true, Progress: 4, Sent: 3}, Sample{Quiet: true, AnyAlive: true, Progress: 2, Received: 3}
	with := func(change func(*Sample)) round {
		changed := receiver
		change(&changed)
		return round{0: sender, 1: changed}
	}
	still, awake, inFlight := with(func(*Sample) {}), with(func(s *Sample) { s.Quiet = false }), with(func(s *Sample) { s.Received-- })
	exited, allExited := with(func(s *Sample) { s.AnyAlive = false }), round{0: {Quiet: true}}
	active, ran := with(func(s *Sample) { s.Activity.What = "a timer" }), with(func(s *Sample) { s.Activity.Switches++ })
	for name, c := range map[string]struct {
		rounds []round
		stuck  bool
	}{
		"still":            {[]round{still, still}, true},
		"a host exited":    {[]round{exited, exited}, true},
		"active":           {slices.Repeat([]round{active}, 2+activeRounds), false},
		"active before":    {[]round{active, still}, false},
		"no longer active": {[]round{active, still, still}, true},
		"a thread ran":     {[]round{still, ran}, false},
		"one round":        {[]round{still}, false},
		"awake":            {[]round{awake, awake}, false},
		"awake between":    {[]round{still, awake, still}, false},
		"in flight":        {[]round{inFlight, inFlight}, false},
		"all exited":       {[]round{allExited, allExited}, false},
		"progress":         {[]round{still, with(func(s *Sample) { s.Progress++ })}, false},
		"another program":  {[]round{still, with(func(s *Sample) { s.Program++ })}, false},
	} {
		results := detect(c.rounds...)
		if stuck := results[len(results)-1] == Stuck; stuck != c.stuck {
			t.Errorf("%s: stuck is %t", name, stuck)
		}
	}
}

func TestAJobWhoseThreadKeepsWakingIsReported(t *testing.T) {
	var rounds []map[int]Sample
	for i := range uint64(activeRounds + 2) {
		rounds = append(rounds, map[int]Sample{0: {Quiet: true, AnyAlive: true, Activity: Activity{Switches: i}}})
	}
	if got, want := detect(rounds...), append(slices.Repeat([]Result{Undecided}, activeRounds+1), MaybeStuck); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
