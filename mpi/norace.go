//go:build !race

package mpi

// Without the race detector, what race.go tells it costs nothing.

func (*Comm) raceRelease()    {}
func (*Comm) raceAcquire(int) {}
func (*Comm) raceAcquireAll() {}

type flight struct{}

func (*flight) watch(_ envelope, b buffer) buffer { return b }
func (*flight) depart()                           {}
func (*flight) land(int)                          {}
