package measure

import (
	"cmp"
	"context"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
)

// The bandwidth test keeps windowMessages in flight, or fewer if they would exceed windowBytes.
const (
	windowMessages = 64
	windowBytes    = 16 << 20
)

// sendTo sends in the way that the bindings do.
func (w *workload) sendTo(rank int, r core.Region) error {
	if w.tuned.SendInline(rank, 0, r.Addr, r.Count) {
		return nil
	}
	return w.tuned.Do(&core.Transfer{Mode: core.Standard, Buffer: r, Rank: rank}, nil)
}

func (w *workload) receiveFrom(rank int, r core.Region) error {
	var status core.Status
	return w.tuned.Do(&core.Transfer{Mode: core.Receive, Buffer: r, Rank: rank}, &status)
}

func (w *workload) paired() bool { return w.rank == 0 || w.rank == w.peer }

func pingPongShape(w *workload) (out, in []pattern) {
	w.messages = 2
	if !w.paired() {
		return nil, nil
	}
	return sentBy(w.rank, 1), sentBy(w.peer-w.rank, 1)
}

func pingPong(w *workload) step {
	out, in := w.item(w.send, 0), w.item(w.receive, 0)
	return func() (err error) {
		w.round++
		for _, sender := range [...]int{0, w.peer} {
			if w.rank == sender {
				w.out.stamp(w.round)
				err = cmp.Or(err, w.sendTo(w.peer-w.rank, out))
			} else if w.paired() {
				err = cmp.Or(err, w.receiveFrom(sender, in))
				w.checkStamp()
			}
		}
		return err
	}
}

func streamShape(w *workload) (out, in []pattern) {
	w.messages = min(windowMessages, max(1, min(windowBytes, w.bufferLimit)/w.bytes))
	window := sentBy(0, w.messages)
	return only(w.rank == 0, window), only(w.rank == w.peer, window)
}

// stream sends a window of messages without waiting, and gets an empty reply.
func stream(w *workload) step {
	if !w.paired() {
		return func() error { return nil }
	}
	mode, buffer, reply := core.Standard, w.send, w.receiveFrom
	if w.rank != 0 {
		mode, buffer, reply = core.Receive, w.receive, w.sendTo
	}
	requests := make([]core.Request, w.messages)
	return func() (err error) {
		w.stamp()
		for i := range requests {
			requests[i], err = w.tuned.Start(&core.Transfer{Mode: mode, Buffer: w.item(buffer, i), Rank: w.peer - w.rank})
			if err != nil {
				return err
			}
		}
		for i := range requests {
			if _, err := w.tuned.Process().Wait(context.Background(), &requests[i]); err != nil {
				return err
			}
		}
		w.checkStamp()
		return reply(w.peer-w.rank, core.Region{Type: datatype.Uint8})
	}
}

// sendLoop is the broadcast that a user writes by hand.
func sendLoop(w *workload) step {
	out, in := w.item(w.send, 0), w.item(w.receive, 0)
	return func() (err error) {
		w.stamp()
		if w.rank != 0 {
			err = w.receiveFrom(0, in)
		}
		for to := 1; w.rank == 0 && to < w.ranks && err == nil; to++ {
			err = w.sendTo(to, out)
		}
		w.checkStamp()
		return err
	}
}
