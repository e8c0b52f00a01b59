package bind

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
)

// collective makes a collective call in whichever form the stub has set.
func (c *call) collective(comm *handle.Comm, a *core.Arguments) (err error) {
	if program.HasMemoryChecker() {
		declareCollective(comm, a)
	}
	switch c.form {
	case blocking:
		return comm.Collective(a)
	case immediate:
		c.started, err = handleOf(comm.StartCollective(a, core.Nonblocking, core.Kept{}))
	default:
		c.started, err = handleOf(comm.StartCollective(a, core.Persistent, core.Kept{}))
	}
	return err
}

// collectiveW does the same with a datatype for each peer.
func (c *call) collectiveW(comm *handle.Comm, a *core.Arguments, sendTypes, recvTypes []*handle.Datatype) error {
	a.SendVector.Types, a.RecvVector.Types = convert(sendTypes, typeOf), convert(recvTypes, typeOf)
	return c.collective(comm, a)
}

// ints decodes an array of integers of 4 or 8 bytes, without copying it.
func (c *call) ints(a arg, n, size int) buffer.Ints {
	if !c.array(a, n) {
		return buffer.Ints{}
	}
	program.Declare(program.Read, uintptr(a.word), n*size)
	return buffer.IntsAt(uintptr(a.word), n, size)
}
