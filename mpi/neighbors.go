package mpi

import (
	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
)

// NeighborAllgather sends send to each of the rank's targets. Part i of recv comes from its source i.
// See [Comm.Neighbors]. A part whose rank is [ProcNull] is left alone.
//
//go:noinline
func NeighborAllgather[T any](c *Comm, send, recv []T) error {
	return c.collective(&collective{
		call: "NeighborAllgather", kind: plan.Allgather, caller: cpu.Caller(),
		send: bufferOf(send), recv: bufferOf(recv), neighbors: true,
	})
}

// NeighborAllgatherv is [NeighborAllgather] where source i sends counts[i] elements.
//
//go:noinline
func NeighborAllgatherv[T any](c *Comm, send, recv []T, counts []int) error {
	return c.collective(&collective{
		call: "NeighborAllgatherv", kind: plan.Allgatherv, caller: cpu.Caller(),
		send: bufferOf(send), recv: bufferOf(recv), recvCounts: counts, neighbors: true,
	})
}

// NeighborAlltoall is [NeighborAllgather] where target i gets part i of send.
//
//go:noinline
func NeighborAlltoall[T any](c *Comm, send, recv []T) error {
	return c.collective(&collective{
		call: "NeighborAlltoall", kind: plan.Alltoall, caller: cpu.Caller(),
		send: bufferOf(send), recv: bufferOf(recv), neighbors: true,
	})
}

// NeighborAlltoallv is [NeighborAlltoall] with a count for each target and each source.
//
//go:noinline
func NeighborAlltoallv[T any](c *Comm, send []T, sendCounts []int, recv []T, recvCounts []int) error {
	return c.collective(&collective{
		call: "NeighborAlltoallv", kind: plan.Alltoallv, caller: cpu.Caller(),
		send: bufferOf(send), recv: bufferOf(recv), sendCounts: sendCounts, recvCounts: recvCounts, neighbors: true,
	})
}
