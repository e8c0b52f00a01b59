//go:build amd64 && !go1.27

package direct

// The trampoline reads these.
var (
	target = call
	// noGoroutine stands where Go code expects its goroutine. Its stack limit
	// is zero, so every stack check passes.
	noGoroutine [64]uintptr
)

var trampolineCode uintptr // set by the assembler

// Entry returns the address of a C function int(struct frame *) that returns 0
// if it has made the call.
func Entry(profiled bool) uintptr {
	if profiled {
		target = profiledCall
	}
	_, _ = target, noGoroutine
	return trampolineCode
}
