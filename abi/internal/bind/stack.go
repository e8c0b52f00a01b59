package bind

// reserveStack makes sure that the goroutine's stack has room to spare. The
// front moves the program's signal handlers to a stack of their own, but one
// that was installed a moment ago still runs on whichever stack the signal
// finds. The room is address space only, and the check is one comparison.
//
// The argument is always false: only the size of the frame matters.
//
//go:noinline
func reserveStack(touch bool) {
	if touch {
		occupy([1 << 19]byte{})
	}
}

//go:noinline
func occupy([1 << 19]byte) {}
