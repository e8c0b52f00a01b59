package engine

import (
	"github.com/tutti-mpi/tutti/internal/rt/arena"
	"github.com/tutti-mpi/tutti/internal/rt/packet"
)

// Loss packets carry an Arbiter's protocol. They wait for the progress thread, since that protocol is ordinary Go.

type lossPacket struct {
	packet.LossBody
	from int32
}

func (l *link) handleLoss(body *packet.LossBody) {
	if e := l.engine.Ptr(); e.FaultTolerant && e.Net.on {
		p := arena.New[lossPacket](&e.memory)
		p.LossBody, p.from = *body, l.peer
		e.Net.losses.Push(&e.memory, p)
		e.Net.conns.WakeProgressThread()
	}
}
