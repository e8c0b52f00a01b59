package datatype

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// This file has the inner loops of packing. A short run is copied as one word, or as two that may
// overlap, since a call to memmove would cost more than the copy.

// A word is what one instruction moves.
type word interface {
	uint8 | uint16 | uint32 | uint64 | [16]byte
}

// shortRun is the longest run that is copied without memmove.
const shortRun = 64

// copyWord avoids raw.At: a generic call nested this deep reads a dictionary for every word.
//
//go:nocheckptr
func copyWord[W word](dst, src uintptr) {
	*(*W)(unsafe.Add(nil, dst)) = *(*W)(unsafe.Add(nil, src))
}

// copyLoop copies count runs of size bytes at even steps.
func copyLoop(dst, src, dstStep, srcStep, size uintptr, count int) {
	switch {
	case size == 8:
		loopWords[uint64](dst, src, dstStep, srcStep, count)
	case size == 4:
		loopWords[uint32](dst, src, dstStep, srcStep, count)
	case size == 16:
		loopWords[[16]byte](dst, src, dstStep, srcStep, count)
	case size == 1:
		loopWords[uint8](dst, src, dstStep, srcStep, count)
	case size == 2:
		loopWords[uint16](dst, src, dstStep, srcStep, count)
	case size < 4:
		loopPairs[uint16](dst, src, dstStep, srcStep, size-2, count)
	case size < 8:
		loopPairs[uint32](dst, src, dstStep, srcStep, size-4, count)
	case size < 16:
		loopPairs[uint64](dst, src, dstStep, srcStep, size-8, count)
	case size <= 32:
		loopPairs[[16]byte](dst, src, dstStep, srcStep, size-16, count)
	case size <= shortRun:
		for ; count > 0; count-- {
			copyWord[[16]byte](dst, src)
			copyWord[[16]byte](dst+16, src+16)
			copyWord[[16]byte](dst+size-32, src+size-32)
			copyWord[[16]byte](dst+size-16, src+size-16)
			dst, src = dst+dstStep, src+srcStep
		}
	default:
		for ; count > 0; count-- {
			raw.Copy(dst, src, int(size))
			dst, src = dst+dstStep, src+srcStep
		}
	}
}

func loopWords[W word](dst, src, dstStep, srcStep uintptr, count int) {
	for ; count >= 4; count -= 4 {
		copyWord[W](dst, src)
		copyWord[W](dst+dstStep, src+srcStep)
		dst, src = dst+2*dstStep, src+2*srcStep
		copyWord[W](dst, src)
		copyWord[W](dst+dstStep, src+srcStep)
		dst, src = dst+2*dstStep, src+2*srcStep
	}
	for ; count > 0; count-- {
		copyWord[W](dst, src)
		dst, src = dst+dstStep, src+srcStep
	}
}

func loopPairs[W word](dst, src, dstStep, srcStep, second uintptr, count int) {
	for ; count > 0; count-- {
		copyWord[W](dst, src)
		copyWord[W](dst+second, src+second)
		dst, src = dst+dstStep, src+srcStep
	}
}

// copyTable copies runs of size bytes that lie at offs in memory and step bytes apart in the stream.
func copyTable(d direction, mem, buf uintptr, offs []int, step, size uintptr) {
	switch {
	case size > 32:
		for _, off := range offs {
			dst, src := d.order(mem+uintptr(off), buf)
			raw.Copy(dst, src, int(size))
			buf += step
		}
	case size >= 16:
		tableWords[[16]byte](d, mem, buf, offs, step, size-16)
	case size >= 8:
		tableWords[uint64](d, mem, buf, offs, step, size-8)
	case size >= 4:
		tableWords[uint32](d, mem, buf, offs, step, size-4)
	case size >= 2:
		tableWords[uint16](d, mem, buf, offs, step, size-2)
	default:
		tableWords[uint8](d, mem, buf, offs, step, 0)
	}
}

func tableWords[W word](d direction, mem, buf uintptr, offs []int, step, second uintptr) {
	switch {
	case second > 0:
	case d == packing:
		for ; len(offs) > 4; offs, buf = offs[4:], buf+4*step {
			copyWord[W](buf, mem+uintptr(offs[0]))
			copyWord[W](buf+step, mem+uintptr(offs[1]))
			copyWord[W](buf+2*step, mem+uintptr(offs[2]))
			copyWord[W](buf+3*step, mem+uintptr(offs[3]))
		}
	default:
		for ; len(offs) > 4; offs, buf = offs[4:], buf+4*step {
			copyWord[W](mem+uintptr(offs[0]), buf)
			copyWord[W](mem+uintptr(offs[1]), buf+step)
			copyWord[W](mem+uintptr(offs[2]), buf+2*step)
			copyWord[W](mem+uintptr(offs[3]), buf+3*step)
		}
	}
	// Runs of two words, and what the unrolled loops left.
	for _, off := range offs {
		dst, src := d.order(mem+uintptr(off), buf)
		copyWord[W](dst, src)
		copyWord[W](dst+second, src+second)
		buf += step
	}
}

// copyRuns copies the leading parts that are short runs and fit in n bytes.
// It returns their number and their size.
func copyRuns(d direction, mem, buf uintptr, parts []part, n int) (count, bytes int) {
	at, end := buf, buf+uintptr(n)
	for ; count < len(parts); count++ {
		q := &parts[count]
		size := uintptr(q.size)
		if q.node != nil || size > shortRun || at+size > end {
			break
		}
		dst, src := d.order(mem+uintptr(q.off), at)
		at += size
		switch {
		case size >= 16:
			copyWord[[16]byte](dst, src)
			copyWord[[16]byte](dst+size-16, src+size-16)
			if size > 32 {
				copyWord[[16]byte](dst+16, src+16)
				copyWord[[16]byte](dst+size-32, src+size-32)
			}
		case size >= 8:
			copyWord[uint64](dst, src)
			copyWord[uint64](dst+size-8, src+size-8)
		case size >= 4:
			copyWord[uint32](dst, src)
			copyWord[uint32](dst+size-4, src+size-4)
		default:
			copyWord[uint8](dst, src)
			copyWord[uint8](dst+size/2, src+size/2)
			copyWord[uint8](dst+size-1, src+size-1)
		}
	}
	return count, int(at - buf)
}
