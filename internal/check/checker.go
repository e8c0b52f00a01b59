// Package check finds mistakes in a program's use of MPI, under the check setting (mpirun --check).
//
// Attach installs a core.Checker, which core then calls in place of its own code or ahead of it:
//
//   - transfer.go makes every send synchronous, and sendrecord.go sends its type signature ahead of it.
//   - consistency.go holds a collective back until it has compared the ranks' call signatures (call.go, arguments.go).
//   - request.go tracks requests until they complete, and finalize.go reports what is left.
//   - signature.go computes type signatures.
//
// The methods of core.Checker take the engine's lock. The rest expect it to be held, unless they say otherwise.
package check

import (
	"errors"
	"fmt"
	"hash/maphash"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/match"
)

// Binding is what the checker needs of a language binding.
type Binding struct {
	// Name returns the MPI call that one of the binding's Go functions implements, such as "MPI_Send", or else "".
	// The checker looks for it on the stack, so that no call has to pass its name.
	Name func(function string) string
	// End prints a finding and ends the job. If it is nil the rank halts, and Finding tells why.
	End func(finding string)
	// Bytes is the type that stands for MPI_BYTE, in a binding that has none.
	Bytes *datatype.Type
}

type checker struct {
	p       *core.Process
	binding Binding
	names   sync.Map // of MPI calls, by program counter
	lines   sync.Map // places in the program, by return address
	finding atomic.Pointer[error]
	seed    maphash.Seed

	// Under the engine's lock:
	open       map[*engine.Request]*request // started, and not yet seen to be complete
	unpaired   map[*request]bool            // the receives among those that have no send record yet
	starts     uint64                       // of requests, so far
	sweepAt    int                          // the size of open at which freed requests are next swept
	records    map[engine.RendezvousID][]*sendRecord
	internal   []internalRequest
	reapAt     int                          // the length of internal at which it is next reaped
	buffered   map[*engine.Request]*request // by the request of a buffered send's copy; stale once that is freed
	finalizing bool                         // the last session is being finalized
}

// Attach has a process checked, if its settings ask for that. It must precede any communication.
func Attach(p *core.Process, b Binding) {
	if p.Settings.Check {
		p.Checker = &checker{
			p: p, binding: b, seed: maphash.MakeSeed(), open: map[*engine.Request]*request{}, unpaired: map[*request]bool{},
			records: map[engine.RendezvousID][]*sendRecord{}, buffered: map[*engine.Request]*request{},
		}
	}
}

// Finding returns the first mistake that has been found in the program, or nil.
func Finding(p *core.Process) error {
	if k, checked := p.Checker.(*checker); checked && k.finding.Load() != nil {
		return *k.finding.Load()
	}
	return nil
}

// report reports a mistake, with a line for each call that has a part in it, and halts the rank.
// The caller may or may not hold the lock.
func (k *checker) report(what string, calls ...string) error {
	err := errors.New(strings.ReplaceAll("check: "+what+"\n"+strings.Join(calls, "\n"), "\n", "\n  "))
	if !k.finding.CompareAndSwap(nil, &err) {
		return Finding(k.p)
	}
	if k.binding.End != nil {
		k.binding.End(err.Error())
	}
	go k.p.Halt(err)
	return err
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

// site describes the current call, as in "rank 2: MPI_Send at solver.c:88".
// It may ask the launcher, so the caller must not hold the lock.
func (k *checker) site(caller uintptr) string {
	line, known := k.lines.Load(caller)
	if !known {
		line = k.p.Where(caller)
		k.lines.Store(caller, line)
	}
	return fmt.Sprintf("rank %d: %s at %.300s", k.p.Rank(), k.callName(), line)
}

func (k *checker) typeOf(r core.Region) *datatype.Type {
	if r.Type == k.binding.Bytes {
		return datatype.Byte
	}
	return r.Type
}

func (k *checker) signature(r core.Region) Signature { return Of(r.Count, k.typeOf(r)) }

// commName returns how a finding names a communicator.
func commName(c *core.Comm) string {
	switch {
	case c.Context == match.WorldContext:
		return "MPI_COMM_WORLD"
	case c.Context == match.SelfContext:
		return "MPI_COMM_SELF"
	case c.Inter():
		return fmt.Sprintf("an intercommunicator of %d and %d ranks", c.Size(), len(c.Peers))
	}
	return fmt.Sprintf("a communicator of %d ranks", c.Size())
}
