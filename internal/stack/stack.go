package stack

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/procfs"
	"github.com/tutti-mpi/tutti/internal/profile/source"
	"github.com/tutti-mpi/tutti/internal/rt/waitstate"
)

// Stack is a thread's frames as the user knows them, innermost first.
type Stack []Frame

// Frame is a call of a function, which may have been inlined.
type Frame struct {
	source.Place
	Library   string // the shared library that has the code, if its line is not known
	MPI       bool   // it is an MPI call, and stands for all of Tutti's frames in that
	Recursive bool   // it stands for several frames in a row
}

func (f Frame) String() string {
	text := f.Function
	switch {
	case f.File != "":
		text += " at " + f.Where()
	case f.Library != "" && !strings.HasPrefix(text, f.Library):
		text += " (" + f.Library + ")"
	}
	if f.Recursive {
		text += ", recursively"
	}
	return fault.Printable(text)
}

// Where returns the frame's file and line, or else its function.
func (f Frame) Where() string { return fault.Printable(f.Place.String()) }

// owner says whose code a file has.
type owner int

const (
	user        owner = iota
	system            // the C library, and the compilers' own
	tutti             // the front or the core
	network           // a library that Tutti calls, and that calls no code of the user's
	interpreter       // CPython with its own modules, or mpi4py
)

func ownerOf(path string) owner {
	base := filepath.Base(path)
	switch name, _, _ := strings.Cut(base, ".so"); {
	case slices.Contains([]string{"libmpi", "libmpi_abi", "libmpifort", "libmpi_mpifh", "libmpi_cxx"}, name), strings.HasPrefix(name, "core") && filepath.Base(filepath.Dir(path)) == "tutti":
		return tutti
	case slices.Contains([]string{"libc", "libm", "libpthread", "libstdc++", "libgcc_s", "libgfortran", "libgomp", "libffi", procfs.VDSO}, strings.Split(name, "-2.")[0]), strings.HasPrefix(name, "ld-"):
		return system
	case name == "libfabric", name == "libpmix":
		return network
	case interpreterName().MatchString(base), filepath.Base(filepath.Dir(path)) == "lib-dynload", inMPI4Py(path):
		return interpreter
	}
	return user
}

// inMPI4Py reports whether a file is mpi4py's. The name of its folder would not do, since that may be the user's too.
func inMPI4Py(path string) bool {
	return strings.Contains(path, "-packages/mpi4py/") || strings.Contains(path, "/mpi4py/MPI.")
}

// InPython reports whether a return address is in CPython or mpi4py, where its own line means nothing to the user.
func InPython(code source.Map, addr uintptr) bool { return ownerOf(code.Path(addr)) == interpreter }

// Has reports whether the trace has a return address.
func (t Trace) Has(addr uintptr) bool {
	return slices.ContainsFunc(t.Calls, func(c Call) bool { return c.Return == addr })
}

func (t Trace) ownerAt(i int) owner { return ownerOf(t.code.Path(t.Calls[i].Return)) }

// endOfRun returns the index after the calls in a row that have the same owner as call i.
func (t Trace) endOfRun(i int) int {
	first := t.ownerAt(i)
	for i < len(t.Calls) && t.ownerAt(i) == first {
		i++
	}
	return i
}

// symbolAt names the function of call i, without reading debug information.
func (t Trace) symbolAt(i int) string {
	file, pc := t.sources.Locate(t.code, t.Calls[i].Return)
	return file.Function(pc)
}

// Stack finds the functions and lines of a trace. Of Tutti's frames it keeps only the MPI call, and of the system's
// libraries only the function that the program has called. Python's frames take the place of the interpreter's.
func (t Trace) Stack() (s Stack) {
	for i := 0; i < len(t.Calls); {
		end := t.endOfRun(i)
		outermost := end == len(t.Calls)
		switch t.ownerAt(i) {
		case user:
			for _, c := range t.Calls[i:end] {
				s = t.appendPlaces(s, c)
			}
		case system:
			if i == 0 && outermost || !outermost && t.ownerAt(end) != tutti && !t.startsProgram(end) {
				s = append(s, Frame{Place: source.Place{Function: t.symbolAt(end - 1)}, Library: libraryOf(t.code.Path(t.Calls[end-1].Return))})
			}
		case network:
			s = nil
		case tutti:
			name, index := t.entry(i, end)
			inFree := index < 0 && slices.Contains([]string{"intercepted_free", "free_for"}, t.symbolAt(end-1)) // under --check
			if inFree {
				name = "free"
			}
			s = append(s, Frame{Place: source.Place{Function: name}, MPI: !inFree})
		case interpreter:
			for later := end; later < len(t.Calls); later++ {
				if t.ownerAt(later) == interpreter {
					end = later + 1
				}
			}
			s = append(s, t.pythonFrames(i, end)...)
		}
		i = end
	}
	if t.tooDeep {
		s = append(s, Frame{Place: source.Place{Function: "more frames, which were not read"}})
	}
	return s.tidied()
}

// startsProgram reports whether call i is the program's entry point, which calls the C library, which calls main.
func (t Trace) startsProgram(i int) bool {
	return i == len(t.Calls)-1 && i > 0 && t.symbolAt(i-1) == "__libc_start_main"
}

func (t Trace) appendPlaces(s Stack, c Call) Stack {
	for _, place := range t.sources.FindAll(t.code, c.Return) {
		f := Frame{Place: place}
		if place.File == "" {
			f.Library = libraryOf(t.code.Path(c.Return))
		}
		s = append(s, f)
	}
	if last := len(t.Calls) - 1; c == t.Calls[last] && t.startsProgram(last) {
		return s[:len(s)-1]
	}
	return s
}

func libraryOf(path string) string {
	if base := filepath.Base(path); strings.Contains(base, ".so") {
		return base
	}
	return ""
}

// entry returns the MPI function that some calls in a row, all Tutti's, are in, and the index of its call, or -1.
func (t Trace) entry(start, end int) (name string, index int) {
	for i := end - 1; i >= start; i-- {
		name = strings.Replace(t.symbolAt(i), "tutti_fortran_", "MPI_", 1)
		if strings.HasPrefix(name, "MPI") && name != strings.ToUpper(name) { // Fortran's routines have aliases in capitals
			return name, i
		}
	}
	return "an MPI call", -1
}

// Entry returns the MPI function that the thread was in, and the index of its call. That
// is -1 if the thread was in the program's own code, which includes the functions that MPI calls.
func (t Trace) Entry() (name string, index int) {
	for i := range t.Calls {
		if t.ownerAt(i) == tutti {
			return t.entry(i, t.endOfRun(i))
		}
		if t.ownerAt(i) != system {
			break
		}
	}
	return "", -1
}

// PythonExit stands for the place of a call that mpi4py makes after the script has ended.
const PythonExit = "Python's exit"

// scriptFrames leaves out the frames of mpi4py and of Python's start, unless there are no others.
func scriptFrames(places []source.Place) (s Stack) {
	for _, place := range places {
		if !inMPI4Py(place.File) && place.File != "<frozen runpy>" && filepath.Base(place.File) != "runpy.py" {
			s = append(s, Frame{Place: place})
		}
	}
	if s == nil { // as in a worker of mpi4py.futures
		for _, place := range places {
			s = append(s, Frame{Place: place})
		}
	}
	return s
}

// pythonFrames returns what stands for the calls of the interpreter from start to end.
func (t Trace) pythonFrames(start, end int) Stack {
	if s := scriptFrames(t.Python); s != nil {
		return s
	}
	for i := start; i < end; i++ {
		if slices.Contains([]string{"Py_FinalizeEx", "_Py_Finalize", "Py_Exit"}, t.symbolAt(i)) {
			return Stack{{Place: source.Place{Function: PythonExit}}}
		}
	}
	return Stack{{Place: source.Place{Function: "the Python interpreter"}}}
}

// tidied merges recursive calls, and leaves out the frames that Go and gfortran add.
func (s Stack) tidied() (tidy Stack) {
	inMPI := false
	for i, f := range s {
		last := len(tidy) - 1
		switch name, inBinding := strings.CutPrefix(f.Function, waitstate.GoBinding); {
		case inBinding && (tidy == nil || inMPI):
			tidy, inMPI = Stack{{Place: source.Place{Function: waitstate.GoCallName(name)}, MPI: true}}, true
		case isGoRuntime(f), f.Function == "main" && i > 0 && isFortran(s[i-1]) && f.File == s[i-1].File:
		case last >= 0 && tidy[last].Place == f.Place:
			tidy[last].Recursive = true
		default:
			tidy, inMPI = append(tidy, f), false
		}
	}
	return tidy
}

// isGoRuntime reports whether a frame of a Go program is Tutti's, or the runtime's.
func isGoRuntime(f Frame) bool {
	return slices.ContainsFunc([]string{"runtime.", "internal/", "syscall.Raw", waitstate.GoBinding, waitstate.GoInternal}, func(start string) bool {
		return strings.HasPrefix(f.Function, start)
	})
}

func isFortran(f Frame) bool {
	return f.Function == source.MainProgram || strings.HasPrefix(strings.ToLower(filepath.Ext(f.File)), ".f")
}

// OfGoRank returns the stack that a rank in Go has described in its wait record.
func (p *Process) OfGoRank(record *waitstate.Record) (s Stack) {
	for _, f := range waitstate.ParseStack(string(p.Memory.Bytes(record.StackText, int(record.StackLength)))) {
		s = append(s, Frame{Place: source.Place{Function: f.Function, File: f.File, Line: f.Line}})
	}
	return s.tidied()
}
