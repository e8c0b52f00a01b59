package file

import (
	"encoding/binary"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// These are from Lustre's lustre_user.h.
const (
	lustreMagic          = 0x0bd00bd0
	delayLayout          = unix.O_NOCTTY | unix.O_ASYNC // O_LOV_DELAY_CREATE
	setStripe, getStripe = 0x4008669a, 0x4008669b       // LL_IOC_LOV_SETSTRIPE and LL_IOC_LOV_GETSTRIPE

	stripeAlignment = 64 << 10
	maxStripes      = 2000
	allStripes      = 0xffff
	anyTarget       = 0xffff

	// The two forms of struct lov_user_md start alike, with one of these numbers. A list of the targets follows.
	layoutV1, layoutV3                   = 0x0bd10bd0, 0x0bd30bd0
	sizeOffset, countOffset, firstOffset = 24, 28, 30
	maxLayoutBytes                       = 64 << 10
)

// striping is how Lustre lays a file out: in stripes of size bytes, which go round count storage targets.
// A member is 0 if it is unknown, or left to the file system.
type striping struct{ size, count int }

// stripingOf returns what the hints ask for. It ignores values that Lustre would refuse.
func stripingOf(info Info) (s striping) {
	if n, err := strconv.ParseUint(info.get("striping_unit"), 10, 32); err == nil && n%stripeAlignment == 0 {
		s.size = int(n)
	}
	if n, _ := strconv.Atoi(info.get("striping_factor")); n == -1 {
		s.count = allStripes
	} else if n > 0 {
		s.count = min(n, maxStripes)
	}
	return s
}

func (s striping) layout() []byte {
	layout := make([]byte, maxLayoutBytes)
	binary.NativeEndian.PutUint32(layout, layoutV1)
	binary.NativeEndian.PutUint32(layout[sizeOffset:], uint32(s.size))
	binary.NativeEndian.PutUint16(layout[countOffset:], uint16(s.count))
	binary.NativeEndian.PutUint16(layout[firstOffset:], anyTarget)
	return layout
}

// create makes a new file on Lustre with this striping, and reports whether it has. It leaves any error to the open that follows.
func (s striping) create(path string, permissions uint32) bool {
	if s == (striping{}) || kernel.typeAt(filepath.Dir(path)) != lustreMagic {
		return false
	}
	fd, err := kernel.open(path, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|delayLayout, permissions)
	if err != nil {
		return false
	}
	_ = kernel.ioctl(fd, setStripe, s.layout()) // if Lustre refuses, the next open gives the file the default
	_ = unix.Close(fd)                          // nothing was written
	return true
}

// readStriping returns an open file's striping on Lustre. Of a progressive layout, Lustre gives the last part that is
// in use, or for an empty file the very last.
func readStriping(fd int) (s striping) {
	if kernel.typeOf(fd) != lustreMagic {
		return s
	}
	layout := s.layout()
	err := kernel.ioctl(fd, getStripe, layout)
	if form := binary.NativeEndian.Uint32(layout); err != nil || form != layoutV1 && form != layoutV3 {
		return s
	}
	s.size = int(binary.NativeEndian.Uint32(layout[sizeOffset:]))
	if count := int(binary.NativeEndian.Uint16(layout[countOffset:])); count <= maxStripes { // larger ones stand for all targets
		s.count = count
	}
	return s
}

// maxStripeChunk is the largest stripe that an aggregator takes the memory for.
const maxStripeChunk = 64 << 20

// matching returns h with a chunk for each stripe, and a number of aggregators that divides the number of targets.
// Each target is then written by one aggregator, which keeps Lustre's lock on it.
func (h hints) matching(s striping) hints {
	h.striping = s
	if s.size == 0 || s.size > maxStripeChunk {
		return h
	}
	h.chunk = s.size
	// A number of targets with no large divisor is not worth losing most of the aggregators for.
	for n := min(s.count, len(h.aggregatorOrder)); n > 0 && 2*n >= min(s.count, h.aggregators); n-- {
		if s.count%n == 0 {
			h.aggregators = n
			break
		}
	}
	return h
}
