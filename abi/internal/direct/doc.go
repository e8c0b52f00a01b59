// Package direct makes a program's steady-state calls without cgo, which costs
// 90 ns a call and wakes the Go runtime's monitor thread.
//
// The front runs call on the C stack, through the table from Calls. All that
// call reaches keeps to the engine's dialect, and audit_test.go checks that.
//
// A call either succeeds or is left to the cgo route, which alone words errors.
// It leaves a call with nothing changed, or with the request of a blocking call
// in Frame.Pending.
package direct
