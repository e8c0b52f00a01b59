package pmi

import "strconv"

// The requests that only the ranks of a fault-tolerant job make. The methods are described at bootstrap.Supervisor.
const (
	SurvivableCommand  = "survivable"
	UnreachableCommand = "unreachable"
	IdleCommand        = "idle"
	FenceCommand       = "fence"
)

// Fence is a condition on all the ranks of a job, which those that have died meet too.
type Fence int

// The fences.
const (
	FinalFence Fence = iota // every rank has entered it
	IdleFence               // every rank is idle or has finalized, at one time
)

// FaultTolerant reports whether the launcher has the fault_tolerance setting on.
func (s Supervisor) FaultTolerant() bool { return s.greeting.Get(faultTolerantKey) != "" }

// DeclareSurvivable tells the launcher that the job can outlive this rank.
func (s Supervisor) DeclareSurvivable() error {
	_, err := s.call("done", "cmd", SurvivableCommand)
	return err
}

// ReportUnreachable tells the launcher of a lost connection.
func (s Supervisor) ReportUnreachable(rank int, why string) error {
	_, err := s.call("done", "cmd", UnreachableCommand, "rank", strconv.Itoa(rank), "why", Quote(why))
	return err
}

// SetIdle tells the launcher whether the rank is without a session.
func (s Supervisor) SetIdle(idle bool) error {
	_, err := s.call("done", "cmd", IdleCommand, "on", strconv.FormatBool(idle))
	return err
}

// EnterFence sends a request that has no reply.
func (s Supervisor) EnterFence(fence Fence, ticket uint32) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return send(s.fd, Message{"cmd", FenceCommand, "fence", strconv.Itoa(int(fence)), "ticket", strconv.Itoa(int(ticket))}.Bytes())
}
