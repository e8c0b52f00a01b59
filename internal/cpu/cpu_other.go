//go:build !amd64 || go1.27

package cpu

// Pause tells the core that the caller is spinning.
func Pause() {}

// Fetch starts to fetch n > 0 cache lines that the caller is about to read.
func Fetch(uintptr, int) {}

// Own starts to fetch n > 0 cache lines that the caller is about to write.
func Own(uintptr, int) {}
