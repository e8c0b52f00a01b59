// Package file is MPI's files, written once for every door, on ordinary system calls.
//
// A view turns a file into a stream of bytes, and a buffer's datatype does the same
// for memory. An access copies a stretch of one stream to the other: by the rank
// alone (alone.go), or in two phases, through a few ranks that each assemble whole
// windows of the file (together.go). Nothing is cached, and a write never touches a
// byte outside the view, so ranks that write different bytes need no locks.
//
// Every collective ends in an agreement on its outcome, so all its ranks fail or none.
// A call that does not block runs the same code as a task (see core.Lane).
package file
