package message

import "github.com/tutti-mpi/tutti/internal/bootstrap/pmi"

// The events of a fault-tolerant job.
type (
	// Survivable says that a first rank of the host has finished its start. The job's other hosts then no longer depend on this one.
	Survivable struct{}
	// Died says that a rank's MPI program has gone without finalizing, and that the job can outlive it.
	Died struct {
		Rank    int
		Wrapped bool // the rank's own process is a wrapper, so its exit may come much later, and says little
	}
	// Idle says whether a rank is without a session.
	Idle struct {
		Rank      int
		On        bool
		Finalized bool
	}
	// FenceIn says that a rank waits for a FenceOut.
	FenceIn struct {
		Rank   int
		Fence  pmi.Fence
		Ticket uint32
	}
	// Unreachable says that one rank has lost its connection to another.
	Unreachable struct {
		From, To int
		Why      string
	}
	// ProbeReply answers a Probe.
	ProbeReply struct{}
)

// The commands of a fault-tolerant job.
type (
	// Deaths has a host announce to its ranks that some have died.
	Deaths struct{ Ranks []int }
	// FenceOut tells ranks that wait for it that their fence is complete.
	FenceOut struct{ Tickets map[int]uint32 } // by rank
	// Probe asks whether a host is still within reach.
	Probe struct{}
	// KillRanks kills some ranks, unless they have finalized.
	KillRanks struct{ Ranks []int }
)
