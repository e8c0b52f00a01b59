package engine

import (
	"bytes"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// wired is an engine whose one peer is behind a wire that the test carries by hand.
type wired struct {
	*Engine
	comm Comm
	link *link
}

func newWired(t testing.TB, rank int) *wired {
	fd, err := unix.MemfdCreate("test", 0)
	if err == nil {
		err = unix.Ftruncate(fd, int64(SharedSize(1)))
	}
	if err != nil {
		t.Fatal(err)
	}
	e := New(Config{FD: fd, Peers: 2, Members: []int32{int32(rank)}, CPUs: 1, UnexpectedLimit: 1 << 20})
	e.net.unread = raw.Ref[control](e.memory.fresh(1024))
	t.Cleanup(func() {
		e.Close()
		unix.Close(fd)
	})
	return &wired{e, Comm{Rank: rank, Members: 2, Peers: []int32{0, 1}}, e.link(int32(1 - rank))}
}

func (w *wired) start(mode Mode, tag int, buffer []byte) *Request {
	return w.Begin(&w.comm, &Transfer{Mode: mode, Data: Bytes(raw.Addr(&buffer[0]), len(buffer)), Rank: 1 - w.comm.Rank, Tag: tag})
}

// sent takes the frames that wait to go.
func (w *wired) sent() []byte {
	w.Advance()
	out := &w.link.wire.Ptr().out
	if out.len() == 0 {
		return nil
	}
	defer out.drop(&w.memory, out.len())
	return slices.Clone(raw.Bytes(out.front(), out.len()))
}

func (w *wired) feed(stream []byte, step int) {
	for piece := range slices.Chunk(stream, step) {
		at := w.memory.alloc(len(piece))
		copy(raw.Bytes(at, len(piece)), piece)
		w.absorb(w.link, at, len(piece))
		w.memory.free(at, len(piece))
	}
}

// guarded returns n bytes, and a check that those around them have not been written.
func guarded(w *wired, n int) (buffer []byte, intact func() bool) {
	all := raw.Bytes(w.memory.fresh(int(wholeLines(n+2*cacheLine))), n+2*cacheLine)
	return all[cacheLine:][:n], func() bool {
		return slices.Max(all[:cacheLine])|slices.Max(all[cacheLine+n:]) == 0
	}
}

var frameSizes = []int{8, 41, 3000, 5000}

// converse sends a message of each size, the last one offered, and returns all that the receiver was fed.
func converse(t testing.TB, step int) (stream []byte) {
	from, to := newWired(t, 0), newWired(t, 1)
	var requests []*Request
	var outs, ins [][]byte
	for tag, size := range frameSizes {
		out, _ := guarded(from, size)
		in, _ := guarded(to, size)
		for i := range out {
			out[i] = byte(i + tag)
		}
		mode := Standard
		if tag == len(frameSizes)-1 {
			mode = Synchronous
		}
		requests = append(requests, from.start(mode, tag, out), to.start(Receive, tag, in))
		outs, ins = append(outs, out), append(ins, in)
	}
	for range 3 {
		next := from.sent()
		stream = append(stream, next...)
		to.feed(next, step)
		from.feed(to.sent(), step)
	}
	if slices.ContainsFunc(requests, func(r *Request) bool { return !r.Done() }) || !slices.EqualFunc(outs, ins, bytes.Equal) {
		t.Errorf("in pieces of %d bytes, the messages did not arrive whole", step)
	}
	return stream
}

func TestFramesMayBeCutAnywhere(t *testing.T) {
	for _, step := range []int{1, 7, 63, 64, 65, 105, 4096, 1 << 20} {
		converse(t, step)
	}
}

// Whatever comes, the engine stays within the buffers of its receives, and keeps less than a frame.
func FuzzFrames(f *testing.F) {
	f.Add(converse(f, 100), uint16(100))
	f.Fuzz(func(t *testing.T, stream []byte, step uint16) {
		w := newWired(t, 1)
		var checks []func() bool
		for tag, size := range frameSizes {
			in, intact := guarded(w, size)
			w.start(Receive, tag, in)
			checks = append(checks, intact)
		}
		out, _ := guarded(w, 100)
		w.start(Synchronous, 0, out)
		w.feed(stream, int(step)+1)
		w.sent()
		for _, intact := range checks {
			if !intact() {
				t.Error("a write beyond a buffer")
			}
		}
		if kept := w.link.wire.Ptr().stash.len(); kept >= headerSize+wireEagerLimit {
			t.Errorf("%d bytes are kept", kept)
		}
	})
}
