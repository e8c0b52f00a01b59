// Package nodetest makes nodes for the tests of the packages under rt.
package nodetest

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/arena"
	"github.com/tutti-mpi/tutti/internal/rt/layout"
	"github.com/tutti-mpi/tutti/internal/rt/node"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/sys"
)

// T is what the functions need of a test.
type T interface {
	Cleanup(func())
	Fatal(...any)
}

// Configs returns the configuration of each rank of a new node, which has a CPU for each.
func Configs(t T, members ...int32) (configs []node.Config) {
	fd, err := unix.MemfdCreate("test", 0)
	if err == nil {
		t.Cleanup(func() { unix.Close(fd) })
		err = unix.Ftruncate(fd, int64(layout.SharedSize(len(members))))
	}
	if err != nil {
		t.Fatal(err)
	}
	for i := range members {
		configs = append(configs, node.Config{FD: fd, Members: members, Index: i, CPUs: len(members)})
	}
	return configs
}

// Pair returns both ranks' views of a new node of two.
func Pair(t T) (nodes [2]*node.Node) {
	for i, c := range Configs(t, 0, 1) {
		nodes[i] = new(node.Node)
		nodes[i].Open(c)
		t.Cleanup(nodes[i].Close)
	}
	return nodes
}

// Arena returns an arena that lasts as long as the test.
func Arena(t T) *arena.Arena {
	a := new(arena.Arena)
	t.Cleanup(a.Release)
	return a
}

// Mapped returns a zero V that never moves.
func Mapped[V any](t T) *V {
	size := int(unsafe.Sizeof(*new(V)))
	addr := sys.Map(-1, 0, size)
	t.Cleanup(func() { sys.Unmap(addr, size) })
	return raw.At[V](addr)
}
