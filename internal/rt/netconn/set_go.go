package netconn

import (
	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/arena"
	"github.com/tutti-mpi/tutti/internal/rt/fabric"
	"github.com/tutti-mpi/tutti/internal/rt/node"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/waitstate"
)

// Init prepares a set that has no network yet. Its packets are counted in traffic, unless that is nil.
func (s *Set) Init(n *node.Node, memory *arena.Arena, traffic *waitstate.Traffic) {
	if traffic == nil {
		traffic = &s.uncounted
	}
	s.node, s.memory, s.traffic = n, memory, raw.RefTo(traffic)
	s.epoll, s.fabricFD = -1, -1
}

// Open lets the set have sockets, and a fabric unless that is nil.
func (s *Set) Open(f *fabric.Endpoint) error {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return err
	}
	if err := s.node.UseDoorbellSocket(); err != nil {
		unix.Close(epoll)
		return err
	}
	s.epoll = epoll
	s.inbox = s.memory.Alloc(inboxSize)
	if f != nil {
		s.fabric, s.fabricFD = f, f.Descriptor
	}
	return nil
}

// Close undoes Open.
func (s *Set) Close() {
	if s.epoll >= 0 {
		unix.Close(s.epoll)
	}
}
