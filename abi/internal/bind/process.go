package bind

import (
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/abi/internal/direct"
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/mpit"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/dynamic"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/ccall"
	"github.com/tutti-mpi/tutti/internal/rt/group"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/waitstate"
	"github.com/tutti-mpi/tutti/internal/settings"
)

var (
	lifetime sync.Mutex    // held to start a session, or to end one
	sessions atomic.Int32  // how many are running, with that of MPI_Init
	world    *core.Session // the session of MPI_Init
)

func process() *core.Process { return handle.Process.Load() }

func (c *call) needRunning() {
	switch {
	case sessions.Load() > 0:
		if checks(settings.CheckThreads) {
			c.enterThread()
		}
	case process() == nil:
		c.fail(fault.Other, "called before MPI_Init or MPI_Session_init")
	default:
		c.fail(fault.Other, "called after MPI_Finalize, or the last MPI_Session_finalize")
	}
}

// open joins the job for the first session.
func (c *call) open(level int) error {
	if process() != nil {
		return nil
	}
	p, err := core.Open(core.Options{Getenv: mpit.Getenv, Threaded: level == handle.MPI_THREAD_MULTIPLE || mpit.Threaded(), CurrentCall: currentCall, FinalizeAtExit: finalizeAtExit, HoldExit: HoldExit})
	if err != nil {
		return err
	}
	pmi.HideFromChildren(mpit.Getenv)
	attachChecker(p)
	dynamic.Attach(p)
	program.Front.Rank.Store(int32(p.Rank()))
	program.Front.Exit = p.Engine.WaitRecord.ExitRecord()
	if p.Settings.FaultTolerance {
		program.Front.FaultTolerant.Store(1)
	}
	if err := shareLauncherSocket(p.Launcher); err != nil {
		return err
	}
	handle.Peer = p.Peer()
	handle.FaultTolerant.Word = handle.Bool(p.Settings.FaultTolerance)
	handle.ThreadLevel = level
	handle.MainThread = unix.Gettid()
	handle.CallsOverlap.Store(level == handle.MPI_THREAD_MULTIPLE)
	handle.Process.Store(p)
	return mpit.ProcessStarted()
}

func sessionStarted() {
	sessions.Add(1)
	switchDirectCalls()
}

// switching is held to change the table of direct calls. Unlike lifetime, it is never held across a callback.
var switching sync.Mutex

// switchDirectCalls turns direct calls on while a session is running, where they are allowed.
func switchDirectCalls() {
	switching.Lock()
	defer switching.Unlock()
	table := uintptr(0)
	if p := process(); sessions.Load() > 0 && p.Settings.DirectCalls && !p.Settings.Check && !program.HasMemoryChecker() {
		table = direct.Calls(p.Counted())
	}
	program.Front.Direct.Store(table)
}

// finalize ends a session. After the last one, every call goes through cgo, which reports that MPI has ended.
func (c *call) finalize(s *core.Session) error {
	if checks(settings.CheckThreads) && sessions.Load() == 1 && handle.CallsOverlap.Load() {
		c.reportOtherThreads("a thread is still in an MPI call when another finalizes")
	}
	if checks(settings.CheckLeaks) && sessions.Load() == 1 {
		reportLeaks()
	}
	if err := s.Finalize(c.Caller); err != nil {
		return err
	}
	lifetime.Lock()
	defer lifetime.Unlock()
	sessions.Add(-1)
	switchDirectCalls()
	return nil
}

func (c *call) Init() error {
	_, err := c.InitThread(handle.MPI_THREAD_SINGLE)
	return err
}

func (c *call) InitThread(required int) (int, error) {
	lifetime.Lock()
	defer lifetime.Unlock()
	if world != nil {
		return 0, fault.New(fault.Other, "MPI_Init has already been called, and a process may call it only once")
	}
	if required < handle.MPI_THREAD_SINGLE || required > handle.MPI_THREAD_MULTIPLE {
		return 0, fault.New(fault.Arg, "required is %d, which is not a thread level", required)
	}
	if err := c.open(required); err != nil {
		return 0, err
	}
	world = process().NewWorld()
	handle.MainThread = unix.Gettid()
	predefine(handle.MPI_COMM_WORLD, "MPI_COMM_WORLD", world.World)
	predefine(handle.MPI_COMM_SELF, "MPI_COMM_SELF", world.Self)
	sessionStarted()
	program.Front.Initialized.Store(1)
	return handle.ThreadLevel, c.connectToParents()
}

func predefine(h handle.Handle, name string, made *core.Comm) {
	comm := &handle.Comm{Comm: made, Local: made.Group()}
	comm.Owner = int32(h)
	comm.Errhandler.Store(initialHandler())
	comm.Label.Store(&name)
	handle.Comms.Set(h, comm)
}

func (c *call) Finalize() error {
	if handle.Comms.Lookup(handle.MPI_COMM_WORLD) == nil {
		return fault.New(fault.Other, "there is no MPI_Init to end")
	}
	// Libraries clean up in the delete callbacks of attributes on MPI_COMM_SELF, which may call MPI.
	for _, h := range []handle.Handle{handle.MPI_COMM_SELF, handle.MPI_COMM_WORLD} {
		if err := c.deleteAttributes(ownerOf(handle.Comms.Lookup(h))); err != nil {
			return err
		}
	}
	if err := c.finalize(world); err != nil {
		return err
	}
	handle.Comms.Set(handle.MPI_COMM_WORLD, nil)
	handle.Comms.Set(handle.MPI_COMM_SELF, nil)
	program.Front.Finalized.Store(1)
	return nil
}

func (c *call) SessionInit(info *handle.Info, e *handle.Errhandler) (*handle.Session, error) {
	if level, given := info.Get("thread_level"); given && !slices.Contains(threadLevels[:], level) {
		return nil, fault.New(fault.InfoValue, "thread_level is %q, and must be one of %q", level, threadLevels)
	}
	lifetime.Lock()
	defer lifetime.Unlock()
	if err := c.open(handle.MPI_THREAD_MULTIPLE); err != nil {
		return nil, err
	}
	s := &handle.Session{Session: process().NewSession(), ThreadLevel: levelOfSession(info)}
	s.Errhandler.Store(e)
	setSessionKinds(s.Session, info)
	sessionStarted()
	return s, nil
}

// levelOfSession returns the thread level of a new session, which may be above that of an earlier MPI_Init.
func levelOfSession(info *handle.Info) int {
	name, _ := info.Get("thread_level")
	// Under MPI_Init's level, no other thread can be in a call now.
	alone := handle.ThreadLevel == handle.MPI_THREAD_SERIALIZED || unix.Gettid() == handle.MainThread
	if !handle.CallsOverlap.Load() && slices.Index(threadLevels[:], name) > handle.ThreadLevel && (alone || process().Engine.Threaded()) {
		process().Engine.AllowOverlap()
		handle.CallsOverlap.Store(true)
	}
	if handle.CallsOverlap.Load() {
		return handle.MPI_THREAD_MULTIPLE
	}
	return handle.ThreadLevel
}

func (c *call) SessionFinalize(s *handle.Session) error { return c.finalize(s.Session) }

func (c *call) SessionGetNumPsets(*handle.Session, *handle.Info) (int, error) {
	return len(core.ProcessSets), nil
}

// SessionGetNthPset stores as much of the name as fits, and returns the size that all of it needs.
func (c *call) SessionGetNthPset(_ *handle.Session, _ *handle.Info, n, capacity int, name uintptr) (int, error) {
	switch {
	case n < 0 || n >= len(core.ProcessSets):
		return 0, fault.New(fault.Arg, "n is %d, and there are %d process sets", n, len(core.ProcessSets))
	case capacity < 0 || capacity > 0 && name == 0:
		return 0, fault.New(fault.Arg, "pset_len is %d, and pset_name is %#x", capacity, name)
	case capacity > 0:
		program.StoreString(name, capacity, core.ProcessSets[n])
	}
	return len(core.ProcessSets[n]) + 1, nil
}

func (c *call) GroupFromSessionPset(s *handle.Session, name string) (*group.Group, error) {
	return s.Group(name)
}

// currentCall returns the MPI call that the calling thread is in, for the engine's wait record.
// Only the front knows that for each thread.
func currentCall() (waitstate.Call, string) {
	return raw.At[handle.Frame](ccall.Call(program.Front.CurrentFrame)).Call(), ""
}
