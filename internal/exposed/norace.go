//go:build !race

package exposed

// Meet does nothing without the race detector.
func Meet() {}
