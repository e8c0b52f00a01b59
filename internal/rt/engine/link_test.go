package engine

import (
	"bytes"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/arena"
	"github.com/tutti-mpi/tutti/internal/rt/netconn"
	"github.com/tutti-mpi/tutti/internal/rt/packet"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

func TestEveryLinkDeliversEverySizeInOrder(t *testing.T) {
	for _, receivesFirst := range []bool{true, false} {
		onEveryLink(t, func(t *testing.T, j *job) {
			from, to := j.ranks[0], j.ranks[1]
			var outs, ins [][]byte
			var requests []*Request
			for i := range 4 * len(sizes) {
				outs, ins = append(outs, from.bytes(sizes[i%len(sizes)], i+1)), append(ins, to.bytes(sizes[i%len(sizes)], 0))
				requests = append(requests, from.start(Mode(i/len(sizes)%2), 0, outs[i]))
			}
			if !receivesFirst {
				j.poll(100)
			}
			for _, in := range ins {
				requests = append(requests, to.start(Receive, 0, in))
			}
			j.finish(requests...)
			if !slices.EqualFunc(outs, ins, bytes.Equal) {
				t.Error("the bytes differ")
			}
			from.checkIdle(t, len(outs))
			to.checkIdle(t, len(ins))
		})
	}
}

func TestCreditsBoundWhatIsStoredAndComeBack(t *testing.T) {
	onEveryLink(t, func(t *testing.T, j *job) {
		from, to := j.ranks[0], j.ranks[1]
		message, eager := from.bytes(4096, 1), 0
		for range 3 {
			var sends []*Request
			for range 1000 {
				sends = append(sends, from.start(Standard, 0, message))
			}
			j.poll(1000)
			eager = slices.IndexFunc(sends, func(r *Request) bool { return !r.Done() })
			if stored := eager * len(message); stored > from.creditLimit || stored < from.creditLimit/2 {
				t.Fatalf("%d bytes were sent eagerly, with credits for %d", stored, from.creditLimit)
			}
			for range sends {
				j.finish(to.start(Receive, 0, to.bytes(4096, 0)))
			}
			j.finish(sends...)
		}
	})
}

func TestSmallSynchronousSendGoesWithItsRTS(t *testing.T) {
	onEveryLink(t, func(t *testing.T, j *job) {
		from, to := j.ranks[0], j.ranks[1]
		out, in := from.bytes(4096, 1), to.bytes(4096, 0)
		for i := range 4 * from.creditLimit / len(out) { // so the credits must come back, whatever becomes of a message
			send := from.start(Synchronous, 0, out)
			j.poll(20)
			if m := asUnexpected(to.unexpected.First()); send.Done() || i > 0 && !m.rts().HasPayload {
				t.Fatalf("send %d is complete before its receive, or has no payload", i)
			}
			if i%2 == 1 {
				from.AskToCancel(send)
				j.finish(send)
				continue
			}
			clear(in)
			j.finish(send, to.start(Receive, 0, in))
			if !bytes.Equal(in, out) {
				t.Fatal("the bytes differ")
			}
		}
	})
}

func TestCreditsBoundThePayloadsOfRTSs(t *testing.T) {
	onEveryLink(t, func(t *testing.T, j *job) {
		from, to := j.ranks[0], j.ranks[1]
		message, stored := from.bytes(4096, 1), 0
		for range 2 * from.creditLimit / len(message) {
			from.start(Synchronous, 0, message)
		}
		j.poll(1000)
		for m := asUnexpected(to.unexpected.FirstAlike(to.unexpected.First().Key)); m != nil; m = asUnexpected(m.NextAlike()) {
			if m.rts().HasPayload {
				stored += arena.BlockSize(rtsSize + m.size)
			}
		}
		if stored > from.creditLimit || stored < from.creditLimit/2 {
			t.Errorf("the payloads take %d bytes, with credits for %d", stored, from.creditLimit)
		}
	})
}

func TestRTSWhosePayloadIsNotItsMessageClosesTheConnection(t *testing.T) {
	for _, rts := range []packet.RTSBody{{Size: 4096, HasPayload: true}, {Size: 64}} {
		j := newJob(t, "socket")
		l := j.ranks[0].link(1)
		h, _ := l.reserve(packet.RTS, 64)
		h.Key, *packet.Body[packet.RTSBody](h) = j.ranks[0].comm.key(&Transfer{}), rts
		l.commit(h)
		j.poll(100)
		if to := j.ranks[1]; !to.unexpected.Empty() || to.link(0).conn.Ptr().Fault != netconn.ProtocolError {
			t.Errorf("%+v was accepted with 64 bytes of payload", rts)
		}
	}
}

func TestCancelledSendIsNeverReceived(t *testing.T) {
	for name, cancel := range map[string]func(*Engine, *Request){
		"cancel":          (*Engine).Cancel,
		"ask":             (*Engine).AskToCancel,
		"ask then cancel": func(e *Engine, r *Request) { e.AskToCancel(r); e.Cancel(r) },
	} {
		onEveryLink(t, func(t *testing.T, j *job) {
			from, to := j.ranks[0], j.ranks[1]
			first := from.start(Synchronous, 0, from.bytes(100, 1))
			cancel(from.Engine, first)
			j.finish(first)
			cancelled := first.Status.Cancelled
			from.Free(first)
			out, in := from.bytes(100, 2), to.bytes(100, 0)
			second := from.start(Synchronous, 0, out)
			j.finish(second, to.start(Receive, 0, in))
			if !cancelled || second.Status.Cancelled || !bytes.Equal(in, out) {
				t.Errorf("%s: the wrong send was cancelled", name)
			}
			from.checkIdle(t, 1)
		})
	}
}

// Whatever comes from the network, the engine stays within the buffers of its receives.
func FuzzPackets(f *testing.F) {
	sizes := []int{8, 41, 3000, 5000}
	j := newJob(f, "unconnected")
	sockets := socketPair(f)
	for tag, size := range sizes {
		j.ranks[0].start(Mode(tag/3), tag, j.ranks[0].bytes(size, 1))
	}
	j.ranks[0].Net.UseSocket(1, sockets[0])
	j.ranks[0].link(1).handleCTS(&packet.CTSBody{Size: 5000, SendID: 4, ReceiveID: 4})
	j.ranks[0].Advance()
	seed := make([]byte, 1<<16)
	n, err := unix.Read(sockets[1], seed)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed[:n], uint16(100))
	f.Fuzz(func(t *testing.T, stream []byte, step uint16) {
		k := newJob(t, "unconnected").ranks[1]
		var guards [][]byte
		for tag, size := range sizes {
			all := k.bytes(size+128, 0)
			k.start(Receive, tag, all[64:][:size])
			guards = append(guards, all[:64], all[64+size:])
		}
		k.start(Synchronous, 0, k.bytes(100, 1))
		inbox := k.bytes(int(step)+1, 0)
		for piece := range slices.Chunk(stream, len(inbox)) {
			k.link(0).conn.Ptr().Feed(raw.Addr(&inbox[0]), copy(inbox, piece))
			k.Net.handleInput(k.link(0))
		}
		k.Advance()
		if slices.Max(slices.Concat(guards...)) != 0 {
			t.Error("a write beyond a buffer")
		}
	})
}
