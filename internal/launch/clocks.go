package launch

import "time"

// The hosts of a recorded job keep to mpirun's clock. It asks each for the time, in bursts, and
// believes the quickest answer of a burst, which was given within half its round trip of the middle.
const (
	burstLength = 8
	burstPeriod = 2 * time.Second // in which two clocks drift by up to 100 µs
)

// Times are since the process that tells them was born.
type (
	askTime struct {
		Asked time.Duration
		Left  int // in its burst
		Best  reading
	}
	toldTime struct {
		Question askTime
		Own      time.Duration
	}
	setClock struct{ Epoch, Doubt time.Duration }
)

// reading is how far a host's time is ahead of mpirun's, as one round trip shows it.
type reading struct{ Ahead, Trip time.Duration }

func (s *supervisor) askTime(host int) {
	s.send(host, askTime{Asked: time.Since(born), Left: burstLength})
}

func (s *supervisor) hearTime(host int, answer toldTime) {
	q, now := answer.Question, time.Since(born)
	if trip := now - q.Asked; q.Best.Trip == 0 || trip < q.Best.Trip {
		q.Best = reading{answer.Own - q.Asked - trip/2, trip}
	}
	q.Asked, q.Left = now, q.Left-1
	if q.Left > 0 {
		s.send(host, q)
		return
	}
	// A host that is busy answers slowly, and then an older reading is better, for all the drift since.
	old, known := s.clocks[host]
	old.Trip += burstPeriod / 20_000
	if known && old.Trip < q.Best.Trip {
		q.Best = old
	}
	s.clocks[host] = q.Best
	var doubt time.Duration
	for _, r := range s.clocks {
		doubt = max(doubt, r.Trip)
	}
	s.send(host, setClock{q.Best.Ahead, doubt})
	time.AfterFunc(burstPeriod, func() { s.askTime(host) })
}
