package launch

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
)

var samples = []letter{
	{1, setup{Args: []string{"", "\xff\n"}, Sites: []site{{1, "a", "me"}}}},
	{everyone, pmi.Release{}},
	{0, begin{pmi.Share{Size: 2, Ranks: []int{1}, Apps: []int{0}}}},
	{2, output{stream{3, 1}, []byte("\x00\n")}},
}

func framed(t testing.TB, letters ...letter) []byte {
	var buf bytes.Buffer
	if err := frameWriter(&buf)(letters); err != nil {
		t.Fatal(err)
	}
	return buf.Bytes()
}

func unframed(data []byte) (letters []letter, err error) {
	for read := frameReader(bytes.NewReader(data)); ; {
		l, err := read()
		if err != nil {
			return letters, err
		}
		letters = append(letters, l)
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

// Whatever arrives is refused, or is letters that can be passed on.
func FuzzFrames(f *testing.F) {
	f.Add(append([]byte("Welcome"+greeting()), framed(f, samples...)...))
	f.Add([]byte(greeting() + "/////w==\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		r := bufio.NewReader(bytes.NewReader(data))
		if awaitGreeting(r, io.Discard) != nil {
			return
		}
		rest, _ := io.ReadAll(r)
		letters, _ := unframed(rest)
		if again, err := unframed(framed(t, letters...)); len(again) != len(letters) || !errors.Is(err, io.EOF) {
			t.Fatalf("%v came back as %v, %v", letters, again, err)
		}
	})
}

func TestGreetingAfterALongLine(t *testing.T) {
	var said words
	r := bufio.NewReader(strings.NewReader(strings.Repeat("x", 1<<20) + greeting() + "next"))
	err := awaitGreeting(r, &said)
	if rest, _ := io.ReadAll(r); err != nil || string(rest) != "next" || len(said.text) != maxWords {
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
		silent := near.watch(limit, done)
		far.watch(limit, beating)
		if within(time.Hour, silent) {
			t.Fatal("an idle link fell silent")
		}
		far.outbox.put(everyone, hold{true})
		<-far.warned
		close(beating)
		if within(time.Hour+time.Second, silent) {
			t.Fatal("a held link fell silent")
		}
		far.outbox.put(everyone, hold{false})
		if within(limit-limit/beats, silent) || !within(limit/beats, silent) {
			t.Error("silence was not noticed in the last tenth of its limit")
		}
	})
}
