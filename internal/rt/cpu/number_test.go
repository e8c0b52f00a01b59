package cpu

import (
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

func TestNumber(t *testing.T) {
	runtime.LockOSThread() // for good, so that the thread ends with the test
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		t.Fatal(err)
	}
	for want := range 1024 {
		if !allowed.IsSet(want) {
			continue
		}
		var one unix.CPUSet
		one.Set(want)
		if err := unix.SchedSetaffinity(0, &one); err != nil || Number() != want {
			t.Errorf("on CPU %d: got %d, %v", want, Number(), err)
		}
	}
}
