// Package stack reads the stack of a thread in another process, as a debugger does. It is for the launcher:
// a rank loads none of it, and does nothing to help.
//
// That takes two steps. Process.Thread captures a Trace, which is quick, since it needs only the unwind rules.
// Trace.Stack then finds the functions and lines, which may be slow, but works after the process has ended.
//
//	p := reader.Open(process)
//	defer p.Close()
//	trace := p.Thread(id)
//	...
//	stack := trace.Stack()
//
// Only on amd64 are there any traces.
package stack

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/tutti-mpi/tutti/internal/procfs"
	"github.com/tutti-mpi/tutti/internal/profile/source"
	"github.com/tutti-mpi/tutti/internal/stack/python"
)

// Reader remembers the unwind rules of the files that it has read. Goroutines may share one.
type Reader struct {
	Sources *source.Finder
	tables  sync.Map // a *table for each *source.File
}

// Process is one whose threads are looked at. Only one goroutine at a time may use it.
type Process struct {
	procfs.Process
	Memory Memory
	reader *Reader
	code   source.Map
	python *python.Interpreter // or nil
}

// Open prepares to look at a process. If the caller may not read its memory, a trace has one frame at most.
func (r *Reader) Open(process procfs.Process) *Process {
	file, _ := process.Memory() // every read from a nil file fails
	p := &Process{Process: process, Memory: Memory{file, map[uintptr]*page{}}, reader: r, code: source.MapOf(process.PID)}
	p.python = p.findPython()
	return p
}

// Close releases the process's descriptor. Its traces stay valid.
func (p *Process) Close() { p.Memory.file.Close() }

// interpreterName matches the files of CPython itself.
var interpreterName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:lib)?python(?:$|3(?:\.(\d+))?)`) })

func (p *Process) findPython() *python.Interpreter {
	var runtime uintptr
	var minor int
	for _, m := range slices.Backward(p.code) { // the program's symbols override the library's
		name := interpreterName().FindStringSubmatch(filepath.Base(m.Path))
		if name == nil {
			continue
		}
		file := p.reader.Sources.File(m.Path)
		if addr := file.Address(m, "_PyRuntime"); addr != 0 {
			runtime = addr
		}
		if version := file.Address(m, "Py_Version"); version != 0 { // from 3.11 on
			minor = int(p.Memory.Word(version) >> 16 & 0xff)
		} else if minor == 0 {
			minor, _ = strconv.Atoi(name[1])
		}
	}
	if runtime == 0 {
		return nil
	}
	return python.Open(&p.Memory, runtime, minor)
}

// PythonLine returns the place in its script of a thread that is in a call of mpi4py's, or "" if the interpreter cannot be read.
func (p *Process) PythonLine(thread int) string {
	if p.python == nil || p.Memory.file == nil {
		return ""
	}
	clear(p.Memory.pages)
	if s := scriptFrames(p.python.Frames(thread)); s != nil {
		return s[0].Where()
	}
	return PythonExit
}

// sleepTries is how often Thread tries for a sleeping thread that keeps waking.
const sleepTries = 8

// Thread captures the stack of one of the process's threads. The trace is empty if the thread has ended, or may not be inspected.
//
// A thread that sleeps is left alone, and one that runs is stopped meanwhile, with ptrace. A caller that waits for
// any child must therefore ignore the stops that it is told of.
func (p *Process) Thread(id int) (t Trace) {
	for range sleepTries {
		before, _ := p.Process.Thread(id)
		if before.ID == 0 {
			return Trace{}
		}
		if before.SP == 0 {
			return p.stopped(id)
		}
		t = p.unwind(id, sleepingAt(before))
		if after, _ := p.Process.Thread(id); after != before {
			continue
		}
		if t.needsRegisters && resumesUnseen(before.Call) {
			if whole := p.stopped(id); len(whole.Calls) > 0 {
				return whole
			}
		}
		return t
	}
	return Trace{}
}

// stopped is Thread for one that must be stopped.
func (p *Process) stopped(id int) Trace {
	r, resume := stop(p.Process, id)
	if resume == nil {
		return Trace{}
	}
	defer resume()
	return p.unwind(id, r)
}

// AtSignal captures the stack that a signal has interrupted, while the thread stays in its handler. The ID is the one that the thread itself sees.
func (p *Process) AtSignal(id int, c *Context) Trace { return p.unwind(id, c.registers()) }
