package pmi

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestSourceLine(t *testing.T) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(pair[0])
	const place = "my a=b.c:88"
	go func() {
		defer unix.Close(pair[1])
		agent := &Client{fd: pair[1]}
		request, _ := agent.receive()
		_ = send(agent.fd, AnswerWhere(place, request.Number("address") != 0x7f0012345678).Bytes())
	}()
	c := Supervisor{&Client{fd: pair[0]}}
	if got, inPython := c.SourceLine(0x7f0012345678); got != place || inPython {
		t.Errorf("got %q and %v, want %q and false", got, inPython, place)
	}
}
