package cpu

const roundingBits = 0xe040 // in MXCSR

// Rounding returns how the calling thread rounds, and what it does with denormals.
//
//go:noinline
func Rounding() uint16 { return uint16(Call(&getModeCode, 0, 0, 0, 0)) & roundingBits }

// SetRounding gives the calling thread what Rounding has returned to any.
//
//go:noinline
func SetRounding(r uint16) { setMode(uint32(Call(&getModeCode, 0, 0, 0, 0))&^roundingBits | uint32(r)) }
