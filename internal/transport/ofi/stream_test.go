//go:build ofi && cgo

package ofi

import (
	"bytes"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/fabric"
)

func TestStreams(t *testing.T) {
	const size, length = 4, 3 << 20
	var all sync.WaitGroup
	for me, r := range job(t, size) {
		all.Go(func() {
			var out [size][]byte
			for to := range out {
				if to != me {
					out[to] = randomBytes(me*size+to, length)
				}
			}
			r.until("the streams", func() bool {
				done := true
				for peer := range out {
					done = r.trySend(peer, &out[peer], anySize) && (peer == me || len(r.got[peer]) >= length) && done
				}
				return done
			})
			for from, got := range r.got {
				if !bytes.Equal(got, randomBytes(from*size+me, length)) {
					t.Errorf("rank %d got wrong bytes from %d", me, from)
				}
			}
			r.Close()
		})
	}
	all.Wait()
}

// Each side sleeps before each byte, and has not been told of the other when the first comes.
func TestPingPong(t *testing.T) {
	const rounds = 500
	a, b := openRank(t, configFor(0, 2)), openRank(t, configFor(1, 2))
	a.add(b)
	var all sync.WaitGroup
	all.Go(func() {
		for i := 0; i < rounds && !t.Failed(); i++ {
			b.await(0, i+1)
			b.add(a)
			b.send(0, b.got[0][i:])
		}
		b.Close()
	})
	data := randomBytes(1, rounds)
	for i := 0; i < rounds && !t.Failed(); i++ {
		a.send(1, data[i:i+1])
		a.await(1, i+1)
	}
	a.Close()
	all.Wait()
	if !bytes.Equal(a.got[1], data) {
		t.Error("the echo differs")
	}
}

func TestStuckPeer(t *testing.T) {
	for name, piece := range map[string]int{"injected": 200, "buffered": 1 << 20} {
		t.Run(name, func(t *testing.T) {
			ranks := job(t, 3)
			a, stuck, free := ranks[0], ranks[1], ranks[2]
			connect(a, stuck)
			data := randomBytes(1, 64<<20)
			left := data
			for before := 0; before != len(left); a.drain() {
				before = len(left)
				if a.trySend(1, &left, func() int { return piece }) {
					t.Fatal("nothing held the sender back")
				}
				a.Sleep(50 * time.Millisecond)
			}
			if used := a.Sends; used > fabric.SendsPerPeer {
				t.Errorf("the stuck peer has %d buffers", used)
			}
			stop := serve(free)
			a.send(2, data[:1<<20])
			stop()

			defer serve(a)()
			sent := data[:len(data)-len(left)]
			free.await(0, 1<<20)
			stuck.await(0, len(sent))
			if !bytes.Equal(free.got[0], data[:1<<20]) || !bytes.Equal(stuck.got[0], sent) {
				t.Error("wrong bytes")
			}
		})
	}
}

func TestOtherJobIsIgnored(t *testing.T) {
	ranks := job(t, 2)
	outsider := openRank(t, configFor(0, 2))
	outsider.Start("another")
	outsider.add(ranks[1])
	stop := serve(ranks[1])
	outsider.send(1, randomBytes(1, 2*fabric.ReceiveSlots*outsider.MaxPacket))
	outsider.Close()
	data := randomBytes(2, 100_000)
	ranks[0].send(1, data)
	stop()
	defer serve(ranks[0])()
	ranks[1].await(0, len(data))
	if !bytes.Equal(ranks[1].got[0], data) || len(ranks[1].broken) > 0 {
		t.Errorf("the other job had an effect: %d bytes, %v", len(ranks[1].got[0]), ranks[1].broken)
	}
}

func TestCloseDelivers(t *testing.T) {
	ranks := job(t, 2)
	data := randomBytes(1, 1<<20)
	var all sync.WaitGroup
	all.Go(func() {
		ranks[0].send(1, data[:len(data)-1])
		ranks[0].send(1, data[len(data)-1:])
		ranks[0].Close()
	})
	ranks[1].until("the end", func() bool { return ranks[1].HasClosed(0) })
	all.Wait()
	if !bytes.Equal(ranks[1].got[0], data) {
		t.Error("wrong bytes")
	}
}

// A provider either fails a send to a dead peer, or tries to connect again for ever.
func TestDeadPeer(t *testing.T) {
	ranks := job(t, 3)
	a := ranks[0]
	connect(a, ranks[1])
	ranks[1].die()
	data := randomBytes(1, 16<<20)
	a.until("a refusal", func() bool { return a.trySend(1, &data, anySize) || len(a.broken) > 0 || a.Stalled > 0 })
	t.Log(a.Err(1))
	if len(data) == 0 {
		t.Error("a dead peer took everything")
	}
	connect(a, ranks[2])
}

func cpuTime() time.Duration {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// dropDescriptor makes r like an endpoint whose provider has no descriptor.
func (r *rank) dropDescriptor() {
	unix.Close(r.Descriptor)
	r.Descriptor, r.Wakes = -1, false // which poll ignores
}

func TestWaitingIsCheap(t *testing.T) {
	if testing.Short() {
		t.Skip("measures CPU time over several seconds")
	}
	const wait = 2 * time.Second
	for name, c := range map[string]struct {
		prepare    func(a, b *rank)
		unsent     int
		mostSleeps int
	}{
		"connected":     {connect, 0, 20},
		"connecting":    {func(_, _ *rank) {}, 1, 300},
		"no descriptor": {func(a, b *rank) { a.dropDescriptor(); connect(b, a) }, 0, 300},
	} {
		t.Run(name, func(t *testing.T) {
			ranks := job(t, 2)
			a, data := ranks[0], randomBytes(0, c.unsent)
			c.prepare(a, ranks[1])
			idle := func(span time.Duration) (sleeps int) {
				for end := time.Now().Add(span); time.Now().Before(end); sleeps++ {
					a.drain()
					a.trySend(1, &data, anySize)
					a.Sleep(time.Until(end))
				}
				return sleeps
			}
			idle(wait / 10) // a connection's first steps are work
			// On a busy machine the kernel's own cost of a wake-up can triple for a while, so CPU time gets three tries.
			for range 3 {
				before := cpuTime()
				sleeps := idle(wait)
				used := cpuTime() - before
				t.Logf("%v of CPU and %d sleeps", used, sleeps)
				if sleeps > c.mostSleeps {
					break
				}
				if used <= wait/50 || *onHardware != "" { // the hardware may be an emulator's
					return
				}
			}
			t.Error("that is too much")
		})
	}
}
