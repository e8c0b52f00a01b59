package bind

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/check"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/window"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// Under --check, each call that synchronizes a window first looks whether the program's memory in it is still there.

// exposure is memory that the program has given to a window.
type exposure struct {
	base  uintptr
	size  int
	site  string
	watch int // from Library.Watch, or -1
	// If it is on the main thread's stack, that stack's bounds:
	stackLow, stackHigh uintptr
}

var exposures = struct {
	sync.Mutex
	of map[*handle.Win][]exposure
}{of: map[*handle.Win][]exposure{}}

func checksMemory() bool { return checks(settings.CheckMemory) }

// interceptsFree reports whether frees are watched. A memory checker knows of them itself.
func interceptsFree() bool { return checksMemory() && !program.HasMemoryChecker() }

// expose starts to watch memory that a window has been given.
func (c *call) expose(w *handle.Win, base uintptr, size int) {
	if !checksMemory() || size == 0 || buffer.OnDevice(base) {
		return
	}
	e := exposure{base: base, size: size, site: c.site(), watch: -1}
	if frame := raw.Addr(c.Frame); base-frame < 1<<32 { // which spares most calls the search
		if low, high, name := check.MappingOf(base); name == "[stack]" && frame >= low {
			e.stackLow, e.stackHigh = low, high
		}
	}
	exposures.Lock()
	defer exposures.Unlock()
	if interceptsFree() {
		if len(exposures.of[w]) == 0 {
			program.Libc.InterceptFree() // for libraries that have been loaded since
		}
		e.watch = program.Libc.Watch(base, base+uintptr(size))
	}
	if l := c.lossOf(e); l != nil {
		c.reportLoss(l)
	} else if len(exposures.of[w]) < maxExposures {
		exposures.of[w] = append(exposures.of[w], e)
		return
	}
	e.unwatch()
}

// maxExposures is how many of a dynamic window's attached ranges are watched.
const maxExposures = 32

func (e exposure) unwatch() {
	if e.watch >= 0 {
		program.Libc.Unwatch(e.watch)
	}
}

// withdraw ends the watch on a window's memory at base, or with 0 on all of it.
func withdraw(w *handle.Win, base uintptr) {
	if !checksMemory() {
		return
	}
	exposures.Lock()
	defer exposures.Unlock()
	exposures.of[w] = slices.DeleteFunc(exposures.of[w], func(e exposure) bool {
		if base != 0 && e.base != base {
			return false
		}
		e.unwatch()
		return true
	})
	if base == 0 {
		delete(exposures.of, w)
	}
}

// loss is the finding about memory that is gone.
type loss struct {
	what     string
	lines    []string
	heldBack bool // nothing else uses the memory, so the job can go on
}

// lossesOf returns those of a window.
func (c *call) lossesOf(w *handle.Win) (losses []*loss) {
	if !checksMemory() {
		return nil
	}
	exposures.Lock()
	defer exposures.Unlock()
	for _, e := range exposures.of[w] {
		if l := c.lossOf(e); l != nil {
			losses = append(losses, l)
		}
	}
	return losses
}

func (c *call) checkMemory(w *handle.Win) {
	for _, l := range c.lossesOf(w) {
		c.reportLoss(l)
	}
}

// reportFinalLosses reports those that a window had when it was freed. Many programs free memory just before its window,
// which does no harm if it is only attached, or if a fence or a wait has ended all accesses.
func (c *call) reportFinalLosses(w *handle.Win, losses []*loss) {
	for _, l := range losses {
		if w.Flavor != window.Dynamic && !w.Checker.WasQuiet() {
			c.reportLoss(l)
		}
	}
}

func (c *call) reportLoss(l *loss) {
	if l.heldBack || c.Function == handle.MPI_Win_free || c.Function == handle.MPI_Win_detach {
		check.Report(process(), settings.CheckMemory, l.what, l.lines...)
	} else {
		check.Stop(process(), settings.CheckMemory, l.what, l.lines...)
	}
}

// lossOf returns nil if the memory is still there.
func (c *call) lossOf(e exposure) *loss {
	const what = "a window is over memory that "
	exposes := fmt.Sprintf("%s exposes %d bytes", e.site, e.size)
	if e.watch >= 0 && program.Libc.FreedBy(e.watch) != 0 {
		return &loss{what + "has been freed", []string{exposes, check.OtherSite(process(), "free", program.Libc.FreedBy(e.watch))}, true}
	}
	// All of this call's frame lies below its caller's variables.
	frameEnd := raw.Addr(c.Frame) + unsafe.Sizeof(*c.Frame)
	var why string
	switch {
	case e.base < frameEnd && frameEnd > e.stackLow && frameEnd < e.stackHigh:
		why = "was on the stack of a function that has returned"
	case !isMapped(e.base, e.size):
		why = "is not mapped"
	case program.HasMemoryChecker() && !program.Addressable(e.base, e.size):
		why = "the program does not own"
	default:
		return nil
	}
	return &loss{what: what + why, lines: []string{exposes, c.site() + " finds that"}}
}

func isMapped(base uintptr, size int) bool {
	start := base &^ uintptr(os.Getpagesize()-1)
	return !errors.Is(unix.Msync(raw.Bytes(start, int(base-start)+size), unix.MS_ASYNC), unix.ENOMEM)
}
