package handle

import "github.com/tutti-mpi/tutti/internal/rt/raw"

// SizeInArrays is the size of a handle in an array that the front passes unconverted: 4 in MPICH's ABI, and otherwise 8.
var SizeInArrays = 4

// Objects is the address of the hash table of predefined handles in abi/openmpi/openmpi.h, or 0 with another front.
var Objects uintptr

const objectSlots, objectShift = 512, 8

type objectSlot struct {
	address int
	handle  Handle
	_       int32
}

// FromPointer returns the handle that a program means by a word, if its handles are pointers.
func FromPointer(word int) Handle {
	if Objects == 0 {
		return fromStandard(word)
	}
	for i := uint(word) >> objectShift; ; i++ {
		switch slot := &raw.At[[objectSlots]objectSlot](Objects)[i%objectSlots]; slot.address {
		case 0:
			return Handle(word)
		case word:
			return slot.handle
		}
	}
}
