package pmi

import (
	"testing"

	"golang.org/x/sys/unix"
)

// A rank of the first release offers no notes, and finalizes in another way.
func TestAJobIsWatchedOnlyIfEveryRankOffersNotes(t *testing.T) {
	var last Message
	_, handle := serve([]int{0, 0, 1}, func(_ int, reply Message) { last = reply })
	for rank := range 3 {
		if err := handle(rank, Message{"cmd", "init", "pmi_version", "1"}); err != nil {
			t.Fatal(err)
		}
	}
	for _, plain := range []int{-1, 1, 2, -1} {
		for rank := range 3 {
			request := Message{"cmd", "barrier_in"}
			if rank != plain {
				request = append(request, notesKey, "1")
			}
			if err := handle(rank, request); err != nil {
				t.Fatal(err)
			}
		}
		if last.Get("cmd") != "barrier_out" || (last.Get(notesKey) != "") != (plain < 0) {
			t.Errorf("with no offer from rank %d the reply is %q", plain, last)
		}
	}
}

func TestWhere(t *testing.T) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(pair[0])
	const place = "my a=b.c:88"
	go func() {
		defer unix.Close(pair[1])
		agent := &Client{FD: pair[1]}
		request, _ := agent.receive()
		_ = agent.send(AnswerWhere(request, func(addr uintptr) string {
			if addr != 0x7f0012345678 {
				return "elsewhere"
			}
			return place
		}))
	}()
	c := &Client{FD: pair[0]}
	c.OfferNotes()
	if c.noting || c.Where(1) != "" {
		t.Error("the extras were used on a launcher that has none")
	}
	c.greeting = Message{extrasKey, extras}
	if got := c.Where(0x7f0012345678); got != place {
		t.Errorf("got %q, want %q", got, place)
	}
}
