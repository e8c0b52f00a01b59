package engine

import (
	"context"
	"time"
)

// The two ways to wait for a fence of a fault-tolerant job's launcher, which the rank has entered with a ticket.

// AwaitFence advances everything until the fence is complete. The rank does not count as stuck. It takes the lock itself.
func (e *Engine) AwaitFence(ticket uint32) error {
	if err := e.Enter(); err != nil {
		return err
	}
	defer e.Unlock()
	e.Net.outsideWork++
	defer func() { e.Net.outsideWork-- }()
	return e.waitForFence(context.Background(), ticket)
}

func (e *Engine) waitForFence(ctx context.Context, ticket uint32) error {
	for e.Node.PassedTicket() != ticket {
		if err := e.Wait(ctx, e.NextEvent()); err != nil {
			return err
		}
	}
	return nil
}

// maxIdlePause is how long a rank that has long had no session may take to answer, while its program computes.
const maxIdlePause = 50 * time.Millisecond

// AnswerUntilFence handles what arrives until the fence is complete, ctx ends or the engine is halted. It is for a goroutine that is in
// no call of the program's, after AllowOverlap. Once leaving reports that the program waits for nothing else, the rank sleeps, and counts as blocked.
// It takes the lock itself.
func (e *Engine) AnswerUntilFence(ctx context.Context, ticket uint32, leaving func() bool) {
	for pause := time.Millisecond; !leaving(); pause = min(2*pause, maxIdlePause) {
		if ctx.Err() != nil || e.pollForFence(ticket) {
			return
		}
		time.Sleep(pause)
	}
	if e.Enter() != nil {
		return
	}
	defer e.Unlock()
	if page := e.WaitRecord.page.Ptr(); page != nil {
		page.Leaving = true
		defer func() { page.Leaving = false }()
	}
	_ = e.waitForFence(ctx, ticket) // any error ends the answering too
}

func (e *Engine) pollForFence(ticket uint32) (over bool) {
	if e.Enter() != nil {
		return true
	}
	defer e.Unlock()
	e.pollForAbsentProgram()
	return e.Node.PassedTicket() == ticket
}
