// Package check finds mistakes in a program's use of MPI, under the check setting (mpirun --check).
//
// Attach installs a core.Checker, which core then calls in place of its own code or ahead of it:
//
//   - transfer.go makes every send synchronous, and sendrecord.go sends its type signature (signature.go) ahead of it.
//   - consistency.go holds a collective back until it has compared the ranks' call signatures (call.go, arguments.go).
//   - buffering.go releases those calls if the job is stuck because of that.
//   - request.go tracks requests until they complete, and finalize.go reports what is left.
//   - buffers.go, staging.go and watchpoint.go watch the buffers of operations that are under way.
//   - window.go is where to start for windows.
//   - site.go names calls and their lines, and report.go passes findings on.
//
// The methods of core.Checker take the engine's lock. The rest expect it to be held, unless they say otherwise.
package check

import (
	"fmt"
	"hash/maphash"
	"sync"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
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
	// OwnsProcess allows the checker to print findings, and to end the process. Without it, a rank that cannot go on
	// halts, and only Finding tells of them.
	OwnsProcess bool
	// Flush, if it is not nil, writes out what the program has printed.
	Flush func()
	// Threads says that the program's code runs on the thread that makes a call, which a goroutine's need not.
	Threads bool
	// Bytes is the type that stands for MPI_BYTE, in a binding that has none.
	Bytes *datatype.Type
}

type checker struct {
	p       *core.Process
	binding Binding
	names   sync.Map // of MPI calls, by program counter
	lines   sync.Map // places in the program, by return address
	found   findings
	seed    maphash.Seed
	// supervisor is nil unless the rank runs under an mpirun of its own build.
	supervisor *pmi.Supervisor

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
	persistent map[*request]bool            // those that have not been freed, if leaks are checked

	buffering    buffering
	releasable   map[*consistencyCheck]bool // the checks that are under way, and that their collective could do without
	inCollective map[*core.Comm]string      // the sites of the blocking collectives that are being checked

	read, written spanTree[*use]  // the buffers of the operations that are under way
	watched       map[uintptr]int // how many gets have had watchpoints, by return address
	windows       []*checkedWindow
}

// Attach has a process checked, if its settings ask for that. It must precede any communication.
func Attach(p *core.Process, b Binding) {
	if !p.Settings.Check {
		return
	}
	k := &checker{
		p: p, binding: b, seed: maphash.MakeSeed(), found: findings{seen: map[string]bool{}},
		open: map[*engine.Request]*request{}, unpaired: map[*request]bool{}, persistent: map[*request]bool{},
		records: map[engine.RendezvousID][]*sendRecord{}, buffered: map[*engine.Request]*request{},
		buffering:  buffering{places: map[string]bool{}, limit: firstBufferLimit},
		releasable: map[*consistencyCheck]bool{}, inCollective: map[*core.Comm]string{}, watched: map[uintptr]int{},
	}
	p.Checker = k
	if s, ok := p.Launcher.(pmi.Supervisor); ok && s.SameVersion() {
		k.supervisor = &s
		p.Engine.WaitRecord.OnStall(k.releaseStalled)
	}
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
