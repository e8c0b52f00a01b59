package mpi

import (
	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
)

// Reduce combines all ranks' send, element by element, into the root's recv.
//
//go:noinline
func Reduce[T any](c *Comm, send, recv []T, op Op, root int) error {
	return c.collective(&collective{
		call: "Reduce", kind: plan.ReduceTo, caller: cpu.Caller(),
		send: bufferOf(send), recv: bufferOf(recv), op: op, root: root,
	})
}

// Allreduce is [Reduce] to every rank.
//
//go:noinline
func Allreduce[T any](c *Comm, send, recv []T, op Op) error {
	return c.collective(&collective{
		call: "Allreduce", kind: plan.Allreduce, caller: cpu.Caller(),
		send: bufferOf(send), recv: bufferOf(recv), op: op,
	})
}

// ReduceScatterBlock combines all ranks' send, splits the result into equal parts, and puts part i
// into rank i's recv.
//
//go:noinline
func ReduceScatterBlock[T any](c *Comm, send, recv []T, op Op) error {
	return c.collective(&collective{
		call: "ReduceScatterBlock", kind: plan.ReduceScatterBlock, caller: cpu.Caller(),
		send: bufferOf(send), recv: bufferOf(recv), op: op,
	})
}

// ReduceScatter is [ReduceScatterBlock] where part i has counts[i] elements.
//
//go:noinline
func ReduceScatter[T any](c *Comm, send []T, counts []int, recv []T, op Op) error {
	return c.collective(&collective{
		call: "ReduceScatter", kind: plan.ReduceScatter, caller: cpu.Caller(),
		send: bufferOf(send), recv: bufferOf(recv), sendCounts: counts, op: op,
	})
}

// Scan combines the send of ranks 0 to i into rank i's recv.
//
//go:noinline
func Scan[T any](c *Comm, send, recv []T, op Op) error {
	return c.collective(&collective{
		call: "Scan", kind: plan.Scan, caller: cpu.Caller(),
		send: bufferOf(send), recv: bufferOf(recv), op: op,
	})
}

// Exscan combines the send of ranks 0 to i-1 into rank i's recv. It leaves rank 0's as it is.
//
//go:noinline
func Exscan[T any](c *Comm, send, recv []T, op Op) error {
	return c.collective(&collective{
		call: "Exscan", kind: plan.Exscan, caller: cpu.Caller(),
		send: bufferOf(send), recv: bufferOf(recv), op: op,
	})
}
