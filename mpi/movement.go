package mpi

import (
	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
)

// Barrier returns once all ranks have called it.
//
//go:noinline
func Barrier(c *Comm) error {
	return c.collective(&collective{
		call: "Barrier", kind: plan.Barrier, caller: cpu.Caller(),
	})
}

// Bcast copies the root's buf to every other rank's, which has the same length.
//
//go:noinline
func Bcast[T any](c *Comm, buf []T, root int) error {
	return c.collective(&collective{
		call: "Bcast", kind: plan.Bcast, caller: cpu.Caller(),
		recv: bufferOf(buf), root: root,
	})
}

// Gather puts each rank's send, all of one length, into the root's recv in rank order.
//
//go:noinline
func Gather[T any](c *Comm, send, recv []T, root int) error {
	return c.collective(&collective{
		call: "Gather", kind: plan.Gather, caller: cpu.Caller(),
		send: bufferOf(send), recv: bufferOf(recv), root: root,
	})
}

// Gatherv is [Gather] where rank i sends counts[i] elements. Only the root uses recv and counts.
//
//go:noinline
func Gatherv[T any](c *Comm, send, recv []T, counts []int, root int) error {
	return c.collective(&collective{
		call: "Gatherv", kind: plan.Gatherv, caller: cpu.Caller(),
		send: bufferOf(send), recv: bufferOf(recv), recvCounts: counts, root: root,
	})
}

// Scatter splits the root's send into equal parts, and puts part i into rank i's recv.
//
//go:noinline
func Scatter[T any](c *Comm, send, recv []T, root int) error {
	return c.collective(&collective{
		call: "Scatter", kind: plan.Scatter, caller: cpu.Caller(),
		send: bufferOf(send), recv: bufferOf(recv), root: root,
	})
}

// Scatterv is [Scatter] where part i has counts[i] elements. Only the root uses send and counts.
//
//go:noinline
func Scatterv[T any](c *Comm, send []T, counts []int, recv []T, root int) error {
	return c.collective(&collective{
		call: "Scatterv", kind: plan.Scatterv, caller: cpu.Caller(),
		send: bufferOf(send), recv: bufferOf(recv), sendCounts: counts, root: root,
	})
}

// Allgather is [Gather] to every rank.
//
//go:noinline
func Allgather[T any](c *Comm, send, recv []T) error {
	return c.collective(&collective{
		call: "Allgather", kind: plan.Allgather, caller: cpu.Caller(),
		send: bufferOf(send), recv: bufferOf(recv),
	})
}

// Allgatherv is [Gatherv] to every rank.
//
//go:noinline
func Allgatherv[T any](c *Comm, send, recv []T, counts []int) error {
	return c.collective(&collective{
		call: "Allgatherv", kind: plan.Allgatherv, caller: cpu.Caller(),
		send: bufferOf(send), recv: bufferOf(recv), recvCounts: counts,
	})
}

// Alltoall splits send and recv into equal parts. Part j of rank i's send becomes part i of rank
// j's recv.
//
//go:noinline
func Alltoall[T any](c *Comm, send, recv []T) error {
	return c.collective(&collective{
		call: "Alltoall", kind: plan.Alltoall, caller: cpu.Caller(),
		send: bufferOf(send), recv: bufferOf(recv),
	})
}

// Alltoallv is [Alltoall] where sendCounts[i] elements go to rank i, and
// recvCounts[i] come from it. In place, the two lists must be equal.
//
//go:noinline
func Alltoallv[T any](c *Comm, send []T, sendCounts []int, recv []T, recvCounts []int) error {
	return c.collective(&collective{
		call: "Alltoallv", kind: plan.Alltoallv, caller: cpu.Caller(),
		send: bufferOf(send), recv: bufferOf(recv), sendCounts: sendCounts, recvCounts: recvCounts,
	})
}
