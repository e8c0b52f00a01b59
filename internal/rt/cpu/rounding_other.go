//go:build !amd64

package cpu

// Rounding returns how the calling thread rounds, and what it does with denormals.
func Rounding() uint16 { return uint16(FloatMode() >> 16) }

// SetRounding gives the calling thread what Rounding has returned to any.
func SetRounding(r uint16) { SetFloatMode(FloatMode()&^(0xffff<<16) | uint64(r)<<16) }
