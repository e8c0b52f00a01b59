// Package window holds an origin's state of an RMA window, and the fast paths that direct calls take on it.
// Package rma embeds [State], and implements everything else.
//
// The fast paths are the methods named Try*. One that reports false has had no effect on
// the target, and the caller falls back to package rma, which also reports any error. All but TryLock and
// TryUnlock read the epoch without the engine's lock, which is sound in a correct MPI program.
//
// The package is restricted Go.
package window

import (
	"runtime"
	"sync/atomic"

	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
)

// State is what one rank knows of a window's targets and of its own access epoch. The engine's lock protects it.
type State struct {
	Engine  *engine.Engine
	Targets []Target
	Epoch   Epoch
	Issued  bool // an operation has been issued since the last MPI_Win_fence
	// afterBarrier is true if the last operation ended in a memory barrier, and no flush has followed it.
	afterBarrier bool
	UsedNetwork  bool   // an operation has been sent to another node, so a flush may have to wait
	calls        uint32 // counts the calls of PollDue
	Locks        int    // how many targets are locked, in a LockEpoch
	Global       GlobalLockUse
	Local        engine.Exposure // the rank's own part, as its engine sees it
}

// Epoch is the kind of access epoch that a rank is in.
type Epoch uint8

// The epochs. Those from FenceEpoch on give access to every target, and the others to the targets that are Open.
const (
	NoEpoch Epoch = iota
	StartEpoch
	LockEpoch
	FenceEpoch // until an operation is issued, a lock or a start may still replace it
	LockAllEpoch
)

// Route says how operations get to a target.
type Route uint8

// The routes.
const (
	Network Route = iota // the target is on another node
	CMA                  // the part is in the private memory of another process on this node
	Mapped               // the part is in this address space
)

// Target is an origin's view of one rank of the window.
type Target struct {
	// On the CMA route, Part.Base is an address in the target's process. On the Network route only Part.Size is valid.
	Part      rmaop.Part
	DispUnit  int
	WordDisps int // how many displacements have 8 bytes of the part after them; 0 unless the route is Mapped
	Route     Route
	Open      bool // the current StartEpoch or LockEpoch includes this target
	Lock      LockState
	Process   *Process // set by the first operation on the CMA route
}

// CanAccess reports whether the current epoch allows operations on a target.
func (w *State) CanAccess(t *Target) bool { return w.Epoch >= FenceEpoch || t.Open }

// Passive reports whether the current epoch is a passive-target one.
func (w *State) Passive() bool { return w.Epoch == LockEpoch || w.Epoch == LockAllEpoch }

// Locked reports whether a passive-target epoch includes a target.
func (w *State) Locked(t *Target) bool {
	return w.Epoch == LockAllEpoch || w.Epoch == LockEpoch && t.Open
}

// MarkIssued records that an operation has been issued.
func (w *State) MarkIssued() {
	w.Issued = true
	w.afterBarrier = false
}

func (w *State) hasRank(rank int) bool { return uint(rank) < uint(len(w.Targets)) }

// MemoryBarrier orders the caller's loads and stores, on the processor and in the compiler.
func MemoryBarrier() {
	var word atomic.Uint32
	word.Swap(0)
	if runtime.GOARCH != "amd64" { // where a swap is a load and then a store, a later load may pass that store
		word.Load()
	}
}
