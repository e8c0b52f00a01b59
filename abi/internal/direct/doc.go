// Package direct makes a program's steady-state calls without cgo, which costs 90 ns a call and wakes
// the Go runtime's monitor thread. The front runs these functions on the C thread's own stack, so they
// are restricted Go. The test in audit_test.go checks that in the compiled code.
//
// Start at the generated views.go. For each function that package api's table marks direct or query,
// it has a struct that names the arguments in the frame, and calls a function here: mpiSend for MPI_Send.
//
// Such a function returns true if the call has succeeded. Otherwise the front makes the call again through
// cgo, which alone reports errors. So it must return false with nothing changed, or with the request of a
// blocking call in Header.Pending, which the cgo route then waits for.
package direct
