//go:build amd64 || arm64

package cpu_test

import (
	"runtime"
	"testing"

	"github.com/tutti-mpi/tutti/internal/rt/cpu"
)

//go:noinline
func plain() (got, want uintptr) {
	var stack [1]uintptr
	runtime.Callers(2, stack[:])
	return cpu.Caller(), stack[0]
}

//go:noinline
func generic[T any](T) uintptr { return cpu.Caller() }

func TestCaller(t *testing.T) {
	if got, want := plain(); got != want {
		t.Errorf("got %#x, and the runtime says %#x", got, want)
	}
	got := generic(1.5)
	_, file, line, _ := runtime.Caller(0)
	if frame, _ := runtime.CallersFrames([]uintptr{got, 0}).Next(); frame.File != file || frame.Line != line-1 {
		t.Errorf("a generic function was called from %s:%d, not %s:%d", file, line-1, frame.File, frame.Line)
	}
}
