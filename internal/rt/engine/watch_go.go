package engine

import (
	"errors"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// FabricThreadName is the name of the threads that libfabric starts, by which the launcher tells them from the program's.
const FabricThreadName = "tutti/fabric"

// Watch is the launcher's view of a node's shared file. It writes only inquiries.
type Watch struct {
	node            node
	stations, notes []byte
}

// NewWatch maps what it needs of a file that is laid out as in Config.
func NewWatch(fd, offset, ranks int) (*Watch, error) {
	var file unix.Stat_t
	if err := unix.Fstat(fd, &file); err != nil || offset < 0 || file.Size-int64(offset) < int64(ControlSize(ranks)) {
		return nil, errors.New("the shared file is not that of so many ranks")
	}
	stations, err := unix.Mmap(fd, int64(offset), stationsSize(ranks), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	w := &Watch{node: node{lobby: raw.Ref[lobby](raw.Addr(&stations[0]))}, stations: stations}
	w.notes, err = unix.Mmap(fd, int64(offset+notesStart(ranks)), ranks*noteSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// Close releases the file.
func (w *Watch) Close() {
	_, _ = unix.Munmap(w.stations), unix.Munmap(w.notes) // nothing depends on it
}

func (w *Watch) page(i int) *notePage { return raw.At[notePage](raw.Addr(&w.notes[i*noteSize])) }

// Read returns the note of the node's rank i. One whose note keeps changing counts as Outside.
func (w *Watch) Read(i int) (note Note, posture Posture) {
	p := w.page(i)
	for range 8 {
		stamp := p.stamp.Load()
		note, posture = p.Note, Posture(stamp%postures)
		if posture == Lying && w.node.station(i).asleep.Load() != resting { // it has been rung, and has yet to run
			posture = Inside
		}
		if posture < writingNote && p.stamp.Load() == stamp {
			return note, posture
		}
		runtime.Gosched()
	}
	return note, Outside
}

// Name returns what the node's rank i has called the communicator with that context, or "".
func (w *Watch) Name(i int, context uint64) string {
	p := w.page(i)
	if at := p.nameOf(context); at >= 0 {
		return p.names[at].name.String()
	}
	return ""
}
