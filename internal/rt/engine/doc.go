// Package engine moves one rank's messages: it drives the rings and wires to its
// peers, matches messages to receives, runs collective plans, and waits.
//
// A caller takes the engine's lock, starts something, and advances everything while
// it waits. Only with a network does a goroutine stand in for a caller that has gone
// to compute; workers (worker_go.go) never poll. Methods want the lock held unless they say otherwise; the waits let go
// of it while they rest.
//
// # The dialect
//
// C threads call most of this package directly, on their own stacks and unknown
// to Go's scheduler and collector. So, outside the files named *_go.go, code may
// not allocate, store a Go pointer, or use maps, interfaces, closures or defer.
// Its state lives in mapped memory that never moves and is linked by raw.Ref.
// It may read Go objects (datatypes, plans) that the core keeps alive. The audit
// in abi/internal/direct checks the compiled code.
//
// # Protocol
//
// A small message travels with its envelope while the sender has credits. Any
// other is offered, and moves once a receive has matched it:
//
//	sender            receiver        sender            receiver
//	offer   ------->                  offer   ------->
//	        <-------  accept                  <-------  invite
//	chunk   ------->                  writes the back   reads the front
//	chunk   ------->                          <-------  taken
package engine
