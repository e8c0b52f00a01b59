package record

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/machine"
	"github.com/tutti-mpi/tutti/internal/profile/source"
	"github.com/tutti-mpi/tutti/internal/rt/counters"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// ledgerFile holds a header and as many ledgers as ulimit -f allows.
type ledgerFile struct {
	fd     int
	header *counters.Header
}

// create makes the files. A ledger is large and sparse, so only its first page is mapped.
func (n *Node) create(jobSize int, traced bool) error {
	h := &counters.Header{Layout: counters.Layout(), Ranks: jobSize}
	if traced {
		h.Events = max(mostEvents/jobSize, leastEvents)
	}
	h.Calibrate()
	limit := machine.FileSizeLimit()
	perFile := (limit - counters.Page) / h.Size()
	if perFile < 1 {
		return fmt.Errorf("it needs files of %d KiB, and the limit is %d KiB: raise ulimit -f", (counters.Page+h.Size())>>10, limit>>10)
	}
	n.watched = make([]watched, len(n.ranks))
	for i := range n.watched {
		if i%perFile == 0 {
			f, err := newLedgerFile(h, min(perFile, len(n.ranks)-i))
			if err != nil {
				return err
			}
			n.files = append(n.files, f)
			n.header = n.files[0].header
		}
		w := &n.watched[i]
		w.fd, w.place = n.files[i/perFile].fd, i%perFile
		if err := n.mapLedger(w, counters.Page); err != nil {
			return err
		}
	}
	return nil
}

func newLedgerFile(h *counters.Header, ledgers int) (f ledgerFile, err error) {
	f.fd, err = unix.MemfdCreate("tutti-profile", unix.MFD_CLOEXEC)
	if errors.Is(err, unix.EMFILE) {
		return f, fmt.Errorf("%w: raise ulimit -Hn, or ulimit -f so that it needs fewer", err)
	} else if err != nil {
		return f, err
	}
	if err := unix.Ftruncate(f.fd, int64(counters.Page+ledgers*h.Size())); err != nil {
		return f, err
	}
	f.header, err = counters.Map[counters.Header](f.fd, 0, counters.Page)
	if err != nil {
		return f, err
	}
	f.header.Layout, f.header.Ranks, f.header.Events, f.header.Rate = h.Layout, h.Ranks, h.Events, h.Rate
	return f, nil
}

// mapLedger maps the first size bytes of a rank's ledger.
func (n *Node) mapLedger(w *watched, size int) (err error) {
	w.Counters, err = counters.Map[counters.Counters](w.fd, counters.Page+w.place*n.header.Size(), size)
	return err
}

// readWhole maps all of a ledger for as long as it takes to read it.
func (n *Node) readWhole(r *Rank, w watched, finder *source.Finder) {
	size := n.header.Size()
	if err := n.mapLedger(&w, size); err != nil {
		fmt.Fprintf(os.Stderr, "tutti: the profile lacks rank %d: %v\n", r.Rank, err)
		return
	}
	r.read(&w, n.header, finder)
	_ = unix.Munmap(raw.Bytes(raw.Addr(w.Counters), size)) // only saves address space
}

// Locate returns the file that has the ledger of the node's rank index, and which of that file's ledgers it is.
func (n *Node) Locate(index int) (fd, place int) { return n.watched[index].fd, n.watched[index].place }
