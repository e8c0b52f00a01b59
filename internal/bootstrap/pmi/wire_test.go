package pmi

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
)

func decode(chunks ...[]byte) (all []Message, err error) {
	var readers []io.Reader
	for _, chunk := range chunks {
		readers = append(readers, bytes.NewReader(chunk))
	}
	var d decoder
	for stream := io.MultiReader(readers...); ; {
		m, err := d.receive(MaxLine, stream.Read)
		if errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return all, err
		}
		all = append(all, m)
	}
}

func TestDecoder(t *testing.T) {
	got, err := decode([]byte("cmd=get_result  rc=-1 msg=no such ke"), []byte("y value=\ncmd=a"))
	want := Message{"cmd", "get_result", "rc", "-1", "msg", "no", "value", ""}
	if err != nil || len(got) != 1 || !slices.Equal(got[0], want) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, bad := range []string{"\n", "hello\n", "mcmd=spawn\n", "cmd=" + strings.Repeat("x", MaxLine)} {
		if _, err := decode([]byte(bad)); err == nil {
			t.Errorf("%.20q was accepted", bad)
		}
	}
}

// Messages do not depend on how the stream was cut, survive being written again, and never crash a server.
func FuzzWire(f *testing.F) {
	f.Add([]byte("cmd=init pmi_version=1\ncmd=put key=a value=b\ncmd=barrier_in\ncmd=get key=a\n"), uint(7))
	f.Add([]byte("cmd=abort exitcode=-1 = == x\n\n"), uint(0))
	f.Fuzz(func(t *testing.T, stream []byte, cut uint) {
		cut %= uint(len(stream) + 1)
		whole, err := decode(stream)
		pieces, piecesErr := decode(stream[:cut], stream[cut:])
		if (err == nil) != (piecesErr == nil) || !slices.EqualFunc(whole, pieces, slices.Equal) {
			t.Fatalf("whole: %q, %v; in pieces: %q, %v", whole, err, pieces, piecesErr)
		}
		_, handle := serve([]int{0}, func(_ int, reply Message) {
			if _, err := decode(reply.Bytes()); err != nil {
				t.Fatal(err)
			}
		})
		for _, m := range whole {
			if again, err := decode(m.Bytes()); err != nil || len(again) != 1 || !slices.Equal(again[0], m) {
				t.Fatalf("%q came back as %q, %v", m, again, err)
			}
			_ = handle(0, m)
		}
	})
}
