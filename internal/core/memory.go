package core

import (
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// The engine takes addresses, so a buffer must not be on a goroutine's stack, which may move.

// HeapWords returns n integers on the heap, for n above 0, and their region, which is valid while they are alive.
//
//go:noinline
func HeapWords(n int) ([]int64, Region) {
	v := make([]int64, n)
	return v, Region{Addr: raw.Addr(&v[0]), Count: n, Type: datatype.Int64}
}

// HeapBytes returns n aligned bytes on the heap, and their region, which is valid while they are alive.
func HeapBytes(n int) ([]byte, Region) {
	memory, addr := buffer.Scratch(n)
	return memory[addr-raw.Addr(&memory[0]):][:n], Region{Addr: addr, Count: n, Type: datatype.Byte}
}
