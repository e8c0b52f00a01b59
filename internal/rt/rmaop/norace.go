//go:build !race

package rmaop

// Meet does nothing without the race detector.
func Meet() {}
