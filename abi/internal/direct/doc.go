// Package direct makes a program's inner-loop calls without cgo, which costs 90 ns a call and wakes
// the Go runtime's monitor thread. The front runs these functions on the C thread's own stack, so they
// are restricted Go. The test in audit_test.go checks that in the compiled code.
//
// Start at the generated entries.go. For each function that package api's table flags inner, it decodes the
// frame's arguments, calls a method of Call, and stores the results. The methods are named, and take their
// arguments, as those of package bind do, except that they fill in arrays of numbers where those lie.
//
// After an invalid argument, or any error from the method, the front makes the call again through cgo, which
// alone reports errors. So a method must fail with nothing changed, or with the request of a blocking call in
// Header.Pending, which the cgo route then waits for.
//
// The method of a function that is flagged shared or query serves the cgo route too, so it words its errors.
package direct
