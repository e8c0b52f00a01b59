package lock

import (
	"runtime"
	"sync"
	"testing"
)

func TestLockExcludesThoughItsHoldersHandOver(t *testing.T) {
	m := Mutex{Goroutines: true}
	m.Lock()
	m.AllowOverlapLocked()
	total := 0
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			m.Lock()
			defer m.Unlock()
			for range 500 {
				seen := total
				runtime.Gosched()
				total = seen + 1
				if m.Contended() {
					m.HandOver()
				}
			}
		})
	}
	m.Unlock()
	callers.Wait()
	if total != 2000 {
		t.Errorf("%d of 2000 increments were kept", total)
	}
}
