//go:build amd64 || arm64

package cpu

// FloatMode returns how the calling thread rounds, and what it does with denormals. It is not for restricted Go.
func FloatMode() uint64

// SetFloatMode gives the calling thread such a mode.
func SetFloatMode(mode uint64)
