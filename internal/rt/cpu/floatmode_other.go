//go:build !amd64 && !arm64

package cpu

// FloatMode returns how the calling thread rounds, where that is known.
func FloatMode() uint64 { return 0 }

// SetFloatMode gives the calling thread such a mode.
func SetFloatMode(uint64) {}
