//go:build !race

package rmaop

// RaceSync does nothing without the race detector.
func RaceSync() {}
