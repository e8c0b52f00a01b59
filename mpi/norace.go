//go:build !race

package mpi

// Without the race detector, the hooks of race.go do nothing.

func (*Comm) raceRelease()    {}
func (*Comm) raceAcquire(int) {}
func (*Comm) raceAcquireAll() {}

type raceGuard struct{}

func (*raceGuard) watch(_ envelope, b buffer) buffer { return b }
func (*raceGuard) begin()                            {}
func (*raceGuard) end(int)                           {}
