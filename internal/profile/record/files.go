package record

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal"
	"github.com/tutti-mpi/tutti/internal/machine"
	"github.com/tutti-mpi/tutti/internal/profile/source"
	"github.com/tutti-mpi/tutti/internal/rt/counters"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// counterFile holds a header and the counters of as many ranks as ulimit -f allows.
type counterFile struct {
	fd     int
	header *counters.Header
}

// create makes the files. A rank's counters are large and sparse, so only their first page is mapped.
func (n *Node) create(jobSize int, traced bool) error {
	h := &counters.Header{Version: int(internal.Version()), Ranks: jobSize}
	if traced {
		h.Events = max(maxEvents/jobSize, minEvents)
	}
	h.Calibrate()
	limit := machine.FileSizeLimit()
	perFile := (limit - counters.Page) / h.Size()
	if perFile < 1 {
		return fmt.Errorf("it needs files of %d KiB, and the limit is %d KiB: raise ulimit -f", (counters.Page+h.Size())>>10, limit>>10)
	}
	n.tracked = make([]tracked, len(n.ranks))
	for i := range n.tracked {
		if i%perFile == 0 {
			f, err := newCounterFile(h, min(perFile, len(n.ranks)-i))
			if err != nil {
				return err
			}
			n.files = append(n.files, f)
			n.header = n.files[0].header
		}
		w := &n.tracked[i]
		w.fd, w.position = n.files[i/perFile].fd, i%perFile
		if err := n.mapCounters(w, counters.Page); err != nil {
			return err
		}
	}
	return nil
}

func newCounterFile(h *counters.Header, ranks int) (f counterFile, err error) {
	f.fd, err = unix.MemfdCreate("tutti-profile", unix.MFD_CLOEXEC)
	if errors.Is(err, unix.EMFILE) {
		return f, fmt.Errorf("%w: raise ulimit -Hn, or ulimit -f so that it needs fewer", err)
	} else if err != nil {
		return f, err
	}
	if err := unix.Ftruncate(f.fd, int64(counters.Page+ranks*h.Size())); err != nil {
		return f, err
	}
	f.header, err = counters.Map[counters.Header](f.fd, 0, counters.Page)
	if err != nil {
		return f, err
	}
	f.header.Version, f.header.Ranks, f.header.Events, f.header.Rate = h.Version, h.Ranks, h.Events, h.Rate
	return f, nil
}

// mapCounters maps the first size bytes of a rank's counters.
func (n *Node) mapCounters(w *tracked, size int) (err error) {
	w.Counters, err = counters.Map[counters.Counters](w.fd, counters.Page+w.position*n.header.Size(), size)
	return err
}

// readWhole maps all of a rank's counters for as long as it takes to read them.
func (n *Node) readWhole(r *Rank, w tracked, finder *source.Finder) {
	size := n.header.Size()
	if err := n.mapCounters(&w, size); err != nil {
		fmt.Fprintf(os.Stderr, "tutti: the profile lacks rank %d: %v\n", r.Rank, err)
		return
	}
	r.read(&w, n.header, finder)
	_ = unix.Munmap(raw.Bytes(raw.Addr(w.Counters), size)) // only saves address space
}

// Locate returns the file that has the counters of the host's rank at an index, and their position in it.
func (n *Node) Locate(index int) (fd, position int) {
	return n.tracked[index].fd, n.tracked[index].position
}
