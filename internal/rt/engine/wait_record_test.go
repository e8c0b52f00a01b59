package engine

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/tutti-mpi/tutti/internal/rt/node/nodetest"
	"github.com/tutti-mpi/tutti/internal/rt/waitstate"
)

func TestAwaitChangesTheWaitStateOfAnotherThread(t *testing.T) {
	config := nodetest.Configs(t, 0)[0]
	e := New(Config{Node: config, Peers: 1, Threaded: true, CurrentCall: func() (waitstate.Call, string) { return waitstate.Call{Name: "MPI_Wait"}, "" }})
	defer e.Close()
	reader, err := waitstate.NewReader(config.FD, 0, 1)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	reach := func(want waitstate.State, when string) {
		for end := time.Now().Add(20 * time.Second); time.Now().Before(end); runtime.Gosched() {
			record, state := reader.Read(0)
			if state == want && record.Call.String() == "MPI_Wait" && record.Count == 1 && record.Awaited[0].Kind == waitstate.InGeneralized {
				return
			}
		}
		t.Errorf("%s, the state does not become %d", when, want)
	}

	var other sync.WaitGroup
	defer other.Wait()
	defer e.Halt(errors.New("the test is over"))
	other.Go(func() {
		e.Lock()
		defer e.Unlock()
		_ = e.Wait(context.Background(), e.StartGeneralized().Goal()) // until the halt
	})
	reach(waitstate.Blocked, "before")
	if err := e.Net.Await(func() error {
		reach(waitstate.Waiting, "meanwhile")
		return nil
	}); err != nil {
		t.Error(err)
	}
	reach(waitstate.Blocked, "afterwards")
}
