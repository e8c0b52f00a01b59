package engine

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestAwaitChangesTheNoteOfAnotherThread(t *testing.T) {
	fd, err := unix.MemfdCreate("test", 0)
	if err == nil {
		err = unix.Ftruncate(fd, int64(SharedSize(1)))
	}
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(fd)
	e := New(Config{FD: fd, Peers: 1, Members: []int32{0}, CPUs: 1, Threaded: true, CurrentCall: func() (Call, string) { return Call{}, "" }})
	defer e.Close()
	watch, err := NewWatch(fd, 0, 1)
	if err != nil {
		t.Fatal(err)
	}
	defer watch.Close()
	reach := func(want Posture, when string) {
		for end := time.Now().Add(20 * time.Second); time.Now().Before(end); runtime.Gosched() {
			if _, posture := watch.Read(0); posture == want {
				return
			}
		}
		t.Errorf("%s, the posture does not become %d", when, want)
	}

	var other sync.WaitGroup
	defer other.Wait()
	defer e.Halt(errors.New("the test is over"))
	other.Go(func() {
		e.Lock()
		defer e.Unlock()
		_ = e.Wait(context.Background(), e.StartGeneralized().Goal()) // until the halt
	})
	reach(Lying, "before")
	if err := e.Await(func() error {
		reach(Inside, "meanwhile")
		return nil
	}); err != nil {
		t.Error(err)
	}
	reach(Lying, "afterwards")
}
