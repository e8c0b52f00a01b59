package engine

import "context"

// The two ways to wait for a fence of a fault-tolerant job's launcher, which the rank has entered with a ticket.

// AwaitFence advances everything until the fence is complete. The rank does not count as stuck. It takes the lock itself.
func (e *Engine) AwaitFence(ticket uint32) error {
	if err := e.Enter(); err != nil {
		return err
	}
	defer e.Unlock()
	e.Net.outsideWork++
	defer func() { e.Net.outsideWork-- }()
	for e.Node.PassedTicket() != ticket {
		if err := e.Wait(context.Background(), e.NextEvent()); err != nil {
			return err
		}
	}
	return nil
}

// PollForFence handles what has arrived, and reports whether the fence is complete or the engine halted. It is for a
// goroutine that is in no call of the program's, after AllowOverlap. It takes the lock itself.
func (e *Engine) PollForFence(ticket uint32) (over bool) {
	if e.Enter() != nil {
		return true
	}
	defer e.Unlock()
	e.pollForAbsentProgram()
	return e.Node.PassedTicket() == ticket
}
