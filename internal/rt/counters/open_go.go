package counters

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal"
	"github.com/tutti-mpi/tutti/internal/machine"
	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Variable gives a rank the file's descriptor and the position of its counters in that file, as "4:0".
// Programs of other builds read it too, and then say why they cannot be profiled.
const Variable = "TUTTI_INTERNAL_LEDGER"

// Open returns the rank's counters, or nil if the job is not profiled. They stay mapped for good.
func Open(getenv func(string) string) (*Counters, error) {
	text, began := getenv(Variable), cpu.Ticks()
	if text == "" {
		return nil, nil
	}
	c, err := open(text)
	if err != nil {
		return nil, fmt.Errorf("cannot profile this rank: %s=%s: %w", Variable, text, err)
	}
	h := c.Header()
	for h.ClockError.Load() == 0 { // the agent is still comparing clocks with mpirun
		time.Sleep(time.Millisecond)
	}
	c.InitStart = max(h.Scale(began)+h.Offset.Load(), 1)
	c.PID.Store(int32(os.Getpid()))
	return c, nil
}

func open(text string) (*Counters, error) {
	var fd, index int
	if _, err := fmt.Sscanf(text, "%d:%d", &fd, &index); err != nil {
		return nil, err
	}
	// Only a memfd has seals. This keeps a file of the program's own from being overwritten.
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_GET_SEALS, 0); err != nil {
		return nil, fmt.Errorf("a wrapper must leave that descriptor open: %w", err)
	}
	defer unix.Close(fd)
	h, err := Map[Header](fd, 0, Page)
	if err != nil {
		return nil, err
	}
	if h.Version != int(internal.Version()) {
		return nil, fmt.Errorf("it was built with another version of Tutti than mpirun's (layout %d, not %d)", internal.Version(), h.Version)
	}
	// A wrapper may have run another MPI program before this one.
	at := Page + index*h.Size()
	if err := unix.Fallocate(fd, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, int64(at), int64(h.Size())); err != nil {
		return nil, err
	}
	c, err := Map[Counters](fd, at, h.Size())
	if err == nil {
		c.header, c.maxEvents = raw.RefTo(h), h.Events
	}
	return c, err
}

// OpenPrivate returns counters that no agent reads, given the size of the job. They stay mapped for good.
func OpenPrivate(ranks int) (*Counters, error) {
	size := (&Header{Ranks: ranks}).Size()
	memory, err := unix.Mmap(-1, 0, Page+size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil, fmt.Errorf("cannot make room for the counters: %w", err)
	}
	h, c := raw.At[Header](raw.Addr(&memory[0])), raw.At[Counters](raw.Addr(&memory[Page]))
	h.Ranks = ranks
	c.header = raw.RefTo(h)
	h.Calibrate()
	return c, nil
}

// Calibrate sets Rate. It takes 10 ms, which is enough for a few parts in a million.
func (h *Header) Calibrate() {
	before, ticks := ReadClocks()
	time.Sleep(10 * time.Millisecond)
	after, later := ReadClocks()
	h.Rate = uint64(float64(after.Sub(before)) / float64(later-ticks) * (1 << 32))
}

// ReadClocks reads the time and the ticks at once, as nearly as it can.
func ReadClocks() (now time.Time, ticks uint64) {
	for tries, closest := 0, ^uint64(0); tries < 5; tries++ {
		before, t, after := cpu.Ticks(), time.Now(), cpu.Ticks()
		if after-before < closest {
			closest = after - before
			now, ticks = t, before+closest/2
		}
	}
	return now, ticks
}

// Map maps a part of the file.
func Map[T any](fd, offset, size int) (*T, error) {
	memory, err := unix.Mmap(fd, int64(offset), size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	return (*T)(unsafe.Pointer(unsafe.SliceData(memory))), machine.ExplainMapping(err)
}

func (t *Text) String() string {
	return strings.ToValidUTF8(string(bytes.TrimRight(t[:], "\x00")), "�")
}
