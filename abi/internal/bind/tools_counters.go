package bind

import (
	"github.com/tutti-mpi/tutti/abi/internal/direct"
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/counters"
)

// counter is a performance variable: a figure from the rank's ledger.
type counter struct {
	entry
	class int
	// It has one of these. With the second it is bound to a communicator, and has a value for each rank.
	ofRank func(*counters.Counters) int64
	ofPeer func(*counters.Traffic) int64
}

func listCounters() []counter {
	messages := func(t *counters.Traffic) int64 { return t.Messages }
	bytes := func(t *counters.Traffic) int64 { return t.Bytes }
	return []counter{
		{entry{"calls", "MPI calls that have returned"}, handle.MPI_T_PVAR_CLASS_COUNTER, callsMade, nil},
		{entry{"time_in_mpi", "seconds in those calls"}, handle.MPI_T_PVAR_CLASS_TIMER, func(l *counters.Counters) int64 { return l.InMPI }, nil},
		{entry{"late_sender_time", "seconds spent waiting for messages that had not yet been sent"}, handle.MPI_T_PVAR_CLASS_TIMER, lateSenderTime, nil},
		{entry{"messages_sent", "messages sent, those of collectives included"}, handle.MPI_T_PVAR_CLASS_COUNTER, overPeers(messages), nil},
		{entry{"bytes_sent", "bytes in those messages"}, handle.MPI_T_PVAR_CLASS_AGGREGATE, overPeers(bytes), nil},
		{entry{"messages_sent_to", "messages sent to each rank of the communicator, on whichever communicator"}, handle.MPI_T_PVAR_CLASS_COUNTER, nil, messages},
		{entry{"bytes_sent_to", "bytes in those messages"}, handle.MPI_T_PVAR_CLASS_AGGREGATE, nil, bytes},
		{entry{"unexpected_bytes", "bytes held of messages that no receive has asked for yet"}, handle.MPI_T_PVAR_CLASS_LEVEL, func(l *counters.Counters) int64 { return l.Unexpected }, nil},
		{entry{"unexpected_peak", "the most of those since counting began"}, handle.MPI_T_PVAR_CLASS_HIGHWATERMARK, func(l *counters.Counters) int64 { return l.Peak }, nil},
	}
}

func callsMade(l *counters.Counters) (sum int64) {
	for i := counters.OverflowSite; i < len(l.Sites); i++ {
		sum += l.Sites[i].Count
	}
	return sum
}

func lateSenderTime(l *counters.Counters) (sum int64) {
	for i := range l.Waits {
		if w := &l.Waits[i]; w.Pattern == counters.LateSender {
			sum += w.Time
		}
	}
	return sum
}

func overPeers(of func(*counters.Traffic) int64) func(*counters.Counters) int64 {
	return func(l *counters.Counters) (sum int64) {
		for peer := range l.Header().Ranks {
			sum += of(l.Traffic(peer))
		}
		return sum
	}
}

// continuous reports whether the counter is a state rather than a sum, so that it cannot be stopped or set.
func (k *counter) continuous() bool {
	return k.class == handle.MPI_T_PVAR_CLASS_LEVEL || k.class == handle.MPI_T_PVAR_CLASS_HIGHWATERMARK
}

func (k *counter) timer() bool { return k.class == handle.MPI_T_PVAR_CLASS_TIMER }

// startCounting gives the process a ledger, or has it get one when it starts.
func startCounting() error {
	tools.counting = true
	if p := process(); p != nil && !p.Counted() {
		if p.StartCounting() != nil {
			return fault.ToolMemory
		}
		direct.Calls(true) // the front's address for it stays the same
	}
	return nil
}

// countIfWanted is for a process that has just started. It takes the lock itself.
func countIfWanted() error {
	tools.Lock()
	defer tools.Unlock()
	if !tools.counting {
		return nil
	}
	return startCounting()
}

func (c *call) TPvarGetNum() (int, error) { return len(tools.counters), nil }

func (c *call) TPvarGetIndex(name string, class int) (int, error) {
	i, err := named(tools.counters, name)
	if tools.counters[i].class != class {
		return 0, fault.ToolInvalidName
	}
	return i, err
}

func (c *call) TPvarGetInfo(index int, name uintptr, nameRoom *int32, help uintptr, helpRoom *int32) (
	verbosity, class int, t *handle.Datatype, enum, bind int, readOnly, continuous, atomic bool, err error) {
	k, err := listed(tools.counters, index)
	if err == nil {
		k.describe(name, nameRoom, help, helpRoom)
	}
	t = handle.Datatypes.Lookup(handle.MPI_UNSIGNED_LONG_LONG)
	if k.timer() {
		t = handle.Datatypes.Lookup(handle.MPI_DOUBLE)
	}
	bind = handle.MPI_T_BIND_NO_OBJECT
	if k.ofPeer != nil {
		bind = handle.MPI_T_BIND_MPI_COMM
	}
	return handle.MPI_T_VERBOSITY_USER_BASIC, k.class, t, handle.MPI_T_ENUM_NULL, bind, k.continuous(), k.continuous(), !k.continuous(), err
}
