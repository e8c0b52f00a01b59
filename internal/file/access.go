package file

import (
	"cmp"
	"runtime"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

// Where is how an access finds its place in the view.
type Where uint8

// The ways.
const (
	Explicit   Where = iota // at its Offset
	Individual              // at the rank's own pointer
	Shared                  // at the shared pointer; in a collective, in the order of the ranks
)

// Access is the arguments of a read or a write.
type Access struct {
	Write, Collective bool
	Where             Where
	Offset            int
	Buffer            core.Region
	Caller            uintptr
	// Door stays alive until the access is over, and is there for a Conversion.
	Door any
}

// job is an access that is under way.
type job struct {
	Access
	setup
	stretch
	f      *File
	memory core.Region // the buffer, or its bytes as the file has them
	stored []byte      // holds those
	size   int         // of one element of the buffer in the file
	bytes  int         // of the buffer, once it is over
	over   bool
	err    error
}

// prepare checks an access. If that fails, the job is over before it has moved anything.
func (f *File) prepare(a Access) *job {
	j := &job{Access: a, setup: f.current(), f: f, memory: a.Buffer}
	j.fail(j.measure())
	f.comm.Process().Carry(j.n)
	return j
}

func (j *job) fail(err error) {
	if err != nil && j.err == nil {
		j.err, j.over, j.stretch = err, true, stretch{}
	}
}

func (j *job) measure() error {
	if err := core.CheckRegion("data", j.Buffer); err != nil || j.Buffer.Count == 0 {
		return err
	}
	t, v := j.Buffer.Type, j.view
	if v.format.converter(j.Write) != nil {
		var err error
		t, err = v.format.stored(t)
		if err != nil {
			return err
		}
	}
	j.size, j.n = t.Size(), j.Buffer.Count*t.Size()
	if j.n%v.unit != 0 {
		return fault.New(fault.Type, "the data takes %d bytes, which is no whole number of the view's etypes of %d", j.n, v.unit)
	}
	return nil
}

// place finds where the job lies, and moves the pointer past it. Only for an ordered call is there a team.
func (j *job) place(t team) {
	f, etypes, offset := j.f, j.n/j.view.unit, j.Offset
	var err error
	switch {
	case j.Where == Individual:
		f.mu.Lock()
		offset, f.pointer = f.pointer, f.pointer+etypes
		f.mu.Unlock()
	case j.Where == Shared && j.Collective:
		offset, err = t.takeInOrder(etypes, j.err)
	case j.Where == Shared && etypes > 0:
		offset, err = f.take(etypes)
	}
	position, beyond := j.view.position(offset, j.n)
	j.fail(cmp.Or(err, beyond))
	if j.err == nil {
		j.stretch = j.view.stretch(position, j.n)
	}
}

// begin makes memory hold the stream.
func (j *job) begin() {
	if j.n > 0 && j.stored == nil && j.view.format.converter(j.Write) != nil {
		j.memory = core.Region{Count: j.n, Type: datatype.Byte}
		j.stored, j.memory.Addr = engine.Scratch(j.n)
		if j.Write {
			_, err := j.view.format.convert(&j.Access, j.memory.Addr, j.n, j.size)
			j.fail(err)
		}
	}
}

// end makes the buffer hold what was read.
func (j *job) end(moved int, err error) {
	j.bytes, j.over = moved, true
	switch {
	case j.stored == nil:
	case j.Write:
		part, _ := j.view.format.inMemory(j.Buffer.Type, moved%j.size) // some only if the write has failed
		j.bytes = moved/j.size*j.Buffer.Type.Size() + part
	case err == nil:
		j.bytes, err = j.view.format.convert(&j.Access, j.memory.Addr, moved, j.size)
	default:
		j.bytes = 0
	}
	j.fail(err)
	engine.DiscardScratch(j.stored)
	runtime.KeepAlive(j)
}

// alone does the job without other ranks, unless it is over.
func (j *job) alone() (int, error) {
	j.begin()
	if !j.over {
		var moved int
		err := j.f.guarded(j.atomic, j.Write, j.lo, j.hi, func() (err error) {
			moved, err = j.moveAlone()
			return err
		})
		j.end(moved, err)
	}
	return j.bytes, j.err
}

// Do reads or writes, and returns the bytes of the buffer that it moved. A read stops at the end of the file.
func (f *File) Do(a Access) (int, error) {
	if err := f.allows(a.Write, a.Where != Shared); err != nil {
		return 0, err
	}
	j := f.prepare(a)
	if a.Write {
		j.begin() // so that data which cannot be converted moves no pointer
	}
	if !a.Collective {
		j.place(team{})
		return j.alone()
	}
	t, err := f.join(a.Caller)
	if err != nil {
		return 0, err
	}
	j.place(t)
	return j.together(t)
}

// leastTask is the fewest bytes that are worth waking a worker for.
const leastTask = 64 << 10

// Start is Do without the wait, for any access but an ordered one. A collective reports
// even its bad arguments through the request, since the other ranks must hear of them.
func (f *File) Start(a Access) (core.Request, error) {
	if err := f.allows(a.Write, a.Where != Shared); err != nil {
		return core.Request{}, err
	}
	j := f.prepare(a)
	j.place(team{})
	if j.err != nil && !a.Collective {
		return core.Request{}, j.err
	}
	if format := j.view.format; format != nil && !format.builtIn {
		_, _ = j.alone() // only the program's own threads may run its conversions
	}
	switch {
	case a.Collective:
		t := team{core.Team{Comm: f.comm, Background: true, Caller: a.Caller}, f}
		return f.comm.StartTask(&f.collectives, func() (int, error) { return j.together(t) }, a.Caller)
	case j.over || j.n < leastTask:
		return f.comm.StartTask(nil, j.alone, a.Caller)
	}
	return f.comm.StartTask(&f.independents, j.alone, a.Caller)
}

// split is a split collective between its two calls.
type split struct {
	begun, write bool
	where        Where
	bytes        int
	err          error
}

// Begin does all of a split collective, and keeps its outcome for End.
func (f *File) Begin(a Access) error {
	f.mu.Lock()
	s := f.split
	f.mu.Unlock()
	if s.begun && s.err == nil {
		return fault.New(fault.IO, "another split collective on %q has begun, and has not ended", f.name)
	}
	s = split{begun: true, write: a.Write, where: a.Where}
	s.bytes, s.err = f.Do(a)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.split = s
	return s.err
}

// End returns what Do would have.
func (f *File) End(write bool, where Where) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	s := f.split
	if !s.begun || s.write != write || s.where != where {
		return 0, fault.New(fault.IO, "no split collective of this kind has begun on %q", f.name)
	}
	f.split = split{}
	return s.bytes, s.err
}
