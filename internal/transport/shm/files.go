package shm

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/machine"
	"github.com/tutti-mpi/tutti/internal/rt/layout"
	"github.com/tutti-mpi/tutti/internal/rt/node"
)

// Files are the descriptors of a node's shared memory. There is one, unless ulimit -f
// allows no file of that size. The others then hold the engines' rings and collective segments.
type Files []int

const (
	// maxFiles is the most descriptors that one SCM_RIGHTS message carries.
	maxFiles = 253
	// collectiveFiles bounds the files made for collective segments, which a job can do without.
	collectiveFiles = 16
)

// Create returns new shared memory for the given number of ranks.
func Create(ranks int) (Files, error) {
	if ranks > layout.MaxNodeRanks {
		return nil, fmt.Errorf("%d ranks on one node; the limit is %d", ranks, layout.MaxNodeRanks)
	}
	sizes, err := fileSizes(ranks, machine.FileSizeLimit())
	if err != nil {
		return nil, err
	}
	var files Files
	for _, size := range sizes {
		fd, err := unix.MemfdCreate("tutti", unix.MFD_CLOEXEC)
		if err == nil {
			files = append(files, fd)
			err = unix.Ftruncate(fd, int64(size))
		}
		if err != nil {
			files.Close()
			if errors.Is(err, unix.EMFILE) {
				return nil, errDescriptors
			}
			return nil, fmt.Errorf("create shared memory: %w", err)
		}
	}
	return files, nil
}

// fileSizes returns the size of each of a node's files, none of which is above limit.
func fileSizes(ranks, limit int) ([]int, error) {
	if whole := EngineOffset + layout.SharedSize(ranks); whole <= limit {
		return []int{whole}, nil
	}
	control, rings := EngineOffset+layout.ControlSize(ranks), layout.RingsSize(ranks)
	if minSize := max(control, wholeUnits(divideUp(rings, maxFiles-1))); limit < minSize {
		return nil, fmt.Errorf("shared memory for %d ranks on a node needs files of %d KiB, and the limit is %d KiB: raise ulimit -f", ranks, minSize>>10, limit>>10)
	}
	each := limit &^ (blockUnit - 1)
	sizes := []int{control}
	for range min(divideUp(layout.DataSize(ranks), each), divideUp(rings, each)+collectiveFiles, maxFiles-1) {
		sizes = append(sizes, each)
	}
	return sizes, nil
}

func divideUp(n, by int) int { return (n + by - 1) / by }

// Describe tells an engine's configuration where its shared memory is.
func (f Files) Describe(c *node.Config) error {
	c.FD, c.Offset, c.DataFiles = f[0], EngineOffset, f[1:]
	if len(c.DataFiles) == 0 {
		return nil
	}
	var file unix.Stat_t
	if err := unix.Fstat(c.DataFiles[0], &file); err != nil {
		return fmt.Errorf("read the size of shared memory: %w", err)
	}
	c.DataFileSize = int(file.Size)
	return nil
}

// Duplicate returns new descriptors for the same files.
func (f Files) Duplicate() (Files, error) {
	var copies Files
	for _, fd := range f {
		own, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			copies.Close()
			return nil, err
		}
		copies = append(copies, own)
	}
	return copies, nil
}

// Close closes the descriptors.
func (f Files) Close() {
	for _, fd := range f {
		unix.Close(fd)
	}
}
