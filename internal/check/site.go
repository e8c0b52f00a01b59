package check

import (
	"cmp"
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/core"
)

// A site describes a call, as in "rank 2: MPI_Send at solver.c:88". Finding it may
// ask the launcher, which takes long, so the caller does not hold the lock.

// Site returns the site of the call that this thread of a checked process is in.
func Site(p *core.Process, name string, caller uintptr) string {
	return p.Checker.(*checker).ownSite(name, caller)
}

// OtherSite returns the site of an earlier call, or of another thread's.
func OtherSite(p *core.Process, name string, caller uintptr) string {
	return p.Checker.(*checker).otherSite(name, caller)
}

func (k *checker) site(caller uintptr) string { return k.ownSite(k.callName(), caller) }

func (k *checker) ownSite(name string, caller uintptr) string {
	at := k.lineOf(caller)
	if at.inPython && k.supervisor != nil {
		at.text = cmp.Or(k.supervisor.PythonLine(unix.Gettid()), at.text)
	}
	return k.siteAt(name, at)
}

func (k *checker) otherSite(name string, caller uintptr) string {
	return k.siteAt(name, k.lineOf(caller))
}

func (k *checker) siteAt(name string, at line) string {
	return fmt.Sprintf("rank %d: %s at %.300s", k.p.Rank(), name, at.text)
}

// line is what core.Process.Where says of a return address.
type line struct {
	text     string
	inPython bool
}

func (k *checker) lineOf(caller uintptr) (at line) {
	if known, ok := k.lines.Load(caller); ok {
		return known.(line)
	}
	at.text, at.inPython = k.p.Where(caller)
	k.lines.Store(caller, at)
	return at
}

// callName returns the name of the MPI call that this goroutine is in.
func (k *checker) callName() string {
	var stack [32]uintptr
	for _, pc := range stack[:runtime.Callers(2, stack[:])] {
		name, known := k.names.Load(pc)
		if !known {
			frame, _ := runtime.CallersFrames([]uintptr{pc}).Next()
			name = k.binding.Name(frame.Function)
			k.names.Store(pc, name)
		}
		if name != "" {
			return name.(string)
		}
	}
	return "a call"
}
