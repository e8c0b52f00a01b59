package engine

import "testing"

func TestShyOnlyOfYieldsThatTakeMostOfTheTime(t *testing.T) {
	const slice = 5 * leastSlice
	for name, c := range map[string]struct {
		between uint64
		oneWait bool
		shy     bool
	}{
		"another job has the CPU": {between: slice / 100, shy: true},
		"hiccups":                 {between: 10 * slice},
		"a rank computes":         {oneWait: true},
	} {
		var y yields
		now := uint64(1e12)
		for i := range shyAfter {
			now += c.between + slice
			y.countLoss(now, slice, i == 0 || !c.oneWait)
		}
		if shy := y.shyUntil > now; shy != c.shy {
			t.Errorf("%s: shy is %t", name, shy)
		}
	}
}

func TestOneLossRenewsShyness(t *testing.T) {
	y := yields{streak: shyAfter, until: 1e12, shyUntil: 1e12}
	y.countLoss(1e12+2*leastSlice, 2*leastSlice, true)
	if y.shyUntil != 1e12+2*leastSlice*(1+shyTimes) {
		t.Errorf("got %+v", y)
	}
}
