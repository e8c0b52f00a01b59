package remote

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/launch/hosts"
	"github.com/tutti-mpi/tutti/internal/launch/message"
	"github.com/tutti-mpi/tutti/internal/launch/proc"
)

var samples = []message.Envelope{
	{Host: 1, Body: message.Setup{Args: []string{"", "\xff\n"}, Nodes: []hosts.Node{{ID: 1, Name: "a", User: "me"}}}},
	{Host: message.AllHosts, Body: pmi.BarrierOut{}},
	{Host: 0, Body: message.Start{Share: pmi.Share{Size: 2, Ranks: []int{1}, Apps: []int{0}}}},
	{Host: 2, Body: message.Output{Stream: message.Stream{Rank: 3, FD: 1}, Data: []byte("\x00\n")}},
}

func framed(t testing.TB, messages ...message.Envelope) []byte {
	var buf bytes.Buffer
	if err := frameWriter(&buf)(messages); err != nil {
		t.Fatal(err)
	}
	return buf.Bytes()
}

func unframed(data []byte) (messages []message.Envelope, err error) {
	for read := frameReader(bytes.NewReader(data)); ; {
		l, err := read()
		if err != nil {
			return messages, err
		}
		messages = append(messages, l)
	}
}

func TestFrames(t *testing.T) {
	data := framed(t, samples...)
	if got, err := unframed(data); !reflect.DeepEqual(got, samples) || !errors.Is(err, io.EOF) {
		t.Errorf("got %v, %v", got, err)
	}
	if got, err := unframed(data[:len(data)-1]); len(got) != len(samples)-1 || !errors.Is(err, io.EOF) {
		t.Errorf("cut short: got %v, %v", got, err)
	}
	for _, bad := range []string{"text\n", "some text\n", "\n", strings.Repeat("A", maxFrame)} {
		if _, err := unframed([]byte(bad)); !errors.Is(err, errGarbled) {
			t.Errorf("%.20q: got %v", bad, err)
		}
	}
}

// Whatever arrives is refused, or is messages that can be passed on.
func FuzzFrames(f *testing.F) {
	f.Add(append([]byte("Welcome"+greeting()), framed(f, samples...)...))
	f.Add([]byte(greeting() + "/////w==\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		r := bufio.NewReader(bytes.NewReader(data))
		if readGreeting(r, io.Discard) != nil {
			return
		}
		rest, _ := io.ReadAll(r)
		messages, _ := unframed(rest)
		if again, err := unframed(framed(t, messages...)); len(again) != len(messages) || !errors.Is(err, io.EOF) {
			t.Fatalf("%v came back as %v, %v", messages, again, err)
		}
	})
}

func TestGreetingAfterALongLine(t *testing.T) {
	var said tail
	r := bufio.NewReader(strings.NewReader(strings.Repeat("x", 1<<20) + greeting() + "next"))
	err := readGreeting(r, &said)
	if rest, _ := io.ReadAll(r); err != nil || string(rest) != "next" || len(said.text) != maxTail {
		t.Errorf("got %v, then %q, and kept %d bytes", err, rest, len(said.text))
	}
}

func TestSilence(t *testing.T) {
	const limit = 30 * time.Second
	synctest.Test(t, func(t *testing.T) {
		here, there := net.Pipe()
		defer here.Close()
		done, beating := make(chan struct{}), make(chan struct{})
		defer close(done)
		near, far := newLink(), newLink()
		for l, end := range map[*link]net.Conn{near: here, far: there} {
			go l.transmit(end, done)
			go func() { _ = l.receive(end, func(_ int, body any) { t.Errorf("delivered %v", body) }) }()
		}
		silent := near.keepAlive(limit, done)
		far.keepAlive(limit, beating)
		if proc.Within(time.Hour, silent) {
			t.Fatal("an idle link fell silent")
		}
		far.outbox.Put(message.AllHosts, message.Suspend{On: true})
		<-far.suspendSent
		close(beating)
		if proc.Within(time.Hour+time.Second, silent) {
			t.Fatal("a suspended link fell silent")
		}
		far.outbox.Put(message.AllHosts, message.Suspend{On: false})
		if proc.Within(limit-limit/heartbeats, silent) || !proc.Within(limit/heartbeats, silent) {
			t.Error("silence was not noticed in the last tenth of its limit")
		}
	})
}
