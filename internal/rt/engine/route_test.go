package engine

import "testing"

func TestTheFasterRouteCarriesNearlyAll(t *testing.T) {
	var a race
	r := &Request{wanted: 1 << 20}
	// The faster route changes halfway. The times dwarf any that the test itself takes.
	for _, pullIsFaster := range []bool{true, false} {
		slow := 0
		for i := range 400 {
			took := int64(200e6)
			if a.start(r) != pullIsFaster {
				took *= 2
				slow += i / 200
			}
			a.since -= took
			a.finish(r)
		}
		if slow == 0 || slow > 200/raceRetry+1 {
			t.Errorf("%d of the last 200 messages took the slower route", slow)
		}
	}
}
