package spawn

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
)

func TestArguments(t *testing.T) {
	programs := []Program{
		{Command: "a", Args: []string{"", ":", "1"}, Count: 2, Dir: "d", Env: "A=1\nB=2"},
		{Command: "b", Args: []string{}, Count: 1, Host: "h", HostFile: "f", Path: "p"},
	}
	words := encode(programs)
	if got, err := Decode(words); err != nil || !cmp.Equal(got, programs) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, bad := range [][]string{nil, {"-n", "2"}, words[:9], words[:len(words)-1]} {
		if got, err := Decode(bad); err == nil {
			t.Errorf("%q gave %v", bad, got)
		}
	}
}

func TestHowASpawnedJobEndsItsParent(t *testing.T) {
	adopt := pmi.Message{"cmd", "adopt", "job", "1"}
	for want, requests := range map[string][]pmi.Message{
		"":             {adopt, {"cmd", "ended", "status", "3"}},
		"why; abort 3": {adopt, {"cmd", "reason", "text", pmi.Quote("why")}, {"cmd", "ended", "status", "3", "cut", "1"}},
		"the launcher of spawned job 1 was killed; abort 1": {adopt},
	} {
		var got string
		parent := StandaloneParent{Print: func(text string) { got += text + "; " }, Abort: func(status int) { got += fmt.Sprint("abort ", status) }}
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			t.Fatal(err)
		}
		parent.Adopt(pair[0])
		launcher := pmi.NewLine(pair[1])
		for _, request := range requests {
			launcher.Send(request)
			if reply := launcher.Receive(); !reply.OK() {
				t.Errorf("%v got %v", request, reply)
			}
		}
		launcher.Close()
		parent.Wait()
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
