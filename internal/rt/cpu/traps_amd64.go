//go:build amd64 && !go1.27

package cpu

import "unsafe"

var getModeCode, setModeCode uintptr

const trapMasks = 0x1f80 // in MXCSR

// MaskTraps keeps floating-point exceptions from trapping on the calling thread, and returns what RestoreTraps wants.
//
//go:noinline
func MaskTraps() uint32 {
	f := unsafe.Pointer(&getModeCode)
	mode := (*(*func() uint32)(unsafe.Pointer(&f)))()
	if mode&trapMasks != trapMasks {
		setMode(mode | trapMasks)
	}
	return mode
}

// RestoreTraps undoes that.
func RestoreTraps(mode uint32) {
	if mode&trapMasks != trapMasks {
		setMode(mode)
	}
}

//go:noinline
func setMode(mode uint32) {
	f := unsafe.Pointer(&setModeCode)
	(*(*func(uint32))(unsafe.Pointer(&f)))(mode)
}
