package engine

// LongArray is the number of requests from which a pass over an array of them costs more than a poll.
const LongArray = 64

// AdvanceFor is for a call that is about to go through an array of n requests. If messages are coming, it polls for about as long
// as that will take. So a program that calls it until all are complete spends no more time on its passes than on its messages.
func (e *Engine) AdvanceFor(n int) {
	if n < LongArray || !e.poll(nil) {
		return
	}
	// A sender that has filled its ring may have to wake up first, which is worth the wait only before a very long pass.
	for useful, vain := n/8, n/4-4*LongArray; useful > 0; {
		if e.poll(nil) {
			useful--
		} else if vain > 0 {
			vain--
		} else {
			return
		}
	}
}
