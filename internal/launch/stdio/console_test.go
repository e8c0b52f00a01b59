package stdio

import (
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// A script is what one rank does: a string is written, and a duration is slept.
type script []any

// play runs scripts against a clock that moves only when all are waiting.
func play(out io.Writer, tagged bool, scripts ...script) {
	shared := newSink(out, nil)
	var all sync.WaitGroup
	for rank, steps := range scripts {
		from, to := net.Pipe()
		w := &writer{sink: shared}
		if tagged {
			w.tag = func() []byte { return fmt.Appendf(nil, "[%d] ", rank) }
		}
		all.Go(func() { copyLines(from, w) })
		all.Go(func() {
			defer to.Close()
			for _, step := range steps {
				if d, ok := step.(time.Duration); ok {
					time.Sleep(d)
				} else {
					_, _ = io.WriteString(to, step.(string))
				}
			}
		})
	}
	all.Wait()
}

func TestLines(t *testing.T) {
	const ms = time.Millisecond
	block, long := strings.Repeat("x", stdioBlock-2), strings.Repeat("x", 3*maxBuffered)
	for name, c := range map[string]struct {
		tagged  bool
		scripts []script
		want    string
	}{
		"quick pieces":     {false, []script{{"a", 2 * ms, "b\n"}, {ms, "c\n"}}, "c\nab\n"},
		"slow pieces":      {false, []script{{"a", 900 * ms, "b\n"}, {100 * ms, "c", 900 * ms, "d\n"}}, "ab\ncd\n"},
		"ignored prompt":   {true, []script{{"a?", time.Hour, "b\n"}, {time.Second, "c\n"}}, "[0] a?\n[1] c\n[0] b\n"},
		"no last newline":  {false, []script{{"a"}, {ms, "b"}}, "a\nb"},
		"binary":           {false, []script{{"a\x00"}, {ms, "b\x00"}}, "a\x00b\x00"},
		"tags":             {true, []script{{"a\n\nb", time.Second, "c\nd\n"}}, "[0] a\n[0] \n[0] bc\n[0] d\n"},
		"stdio's block":    {false, []script{{"a\n" + block, 20 * time.Second, "b\n"}, {time.Second, "c\n"}}, "a\nc\n" + block + "b\n"},
		"a very long line": {false, []script{{long, time.Second, long, 1500 * ms, "\n"}, {ms, "c\n"}}, long + long + "\nc\n"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			play(&out, c.tagged, c.scripts...)
			if out.String() != c.want {
				t.Errorf("%s: got %.60q (%d bytes), want %.60q (%d bytes)", name, out.String(), out.Len(), c.want, len(c.want))
			}
		})
	}
}

type firstWrite struct{ at time.Time }

func (f *firstWrite) Write(p []byte) (int, error) {
	if f.at.IsZero() {
		f.at = time.Now()
	}
	return len(p), nil
}

func TestUnfinishedLinesShow(t *testing.T) {
	var dots script
	for range 100 {
		dots = append(dots, ".", promptDelay/3)
	}
	for _, steps := range []script{{"name? ", time.Hour}, dots} {
		synctest.Test(t, func(t *testing.T) {
			start, out := time.Now(), &firstWrite{}
			play(out, false, steps)
			if out.at.Sub(start) != promptDelay {
				t.Errorf("%q showed after %v", steps[0], out.at.Sub(start))
			}
		})
	}
}
