package mpit

import (
	"github.com/tutti-mpi/tutti/abi/internal/direct"
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/counters"
)

// Pvar is a performance variable: a figure from the rank's counters.
type Pvar struct {
	entry
	class int
	// One of these two is set. With ofPeer, the pvar is bound to a communicator and has a value for each of its ranks.
	ofRank func(*counters.Counters) int64
	ofPeer func(*counters.Traffic) int64
}

func listPvars() []Pvar {
	messages := func(t *counters.Traffic) int64 { return t.Messages }
	bytes := func(t *counters.Traffic) int64 { return t.Bytes }
	return []Pvar{
		{entry{"calls", "MPI calls that have returned"}, handle.MPI_T_PVAR_CLASS_COUNTER, callsMade, nil},
		{entry{"time_in_mpi", "seconds in those calls"}, handle.MPI_T_PVAR_CLASS_TIMER, func(all *counters.Counters) int64 { return all.InMPI }, nil},
		{entry{"late_sender_time", "seconds spent waiting for messages that had not yet been sent"}, handle.MPI_T_PVAR_CLASS_TIMER, lateSenderTime, nil},
		{entry{"messages_sent", "messages sent, those of collectives included"}, handle.MPI_T_PVAR_CLASS_COUNTER, overPeers(messages), nil},
		{entry{"bytes_sent", "bytes in those messages"}, handle.MPI_T_PVAR_CLASS_AGGREGATE, overPeers(bytes), nil},
		{entry{"messages_sent_to", "messages sent to each rank of the communicator, on whichever communicator"}, handle.MPI_T_PVAR_CLASS_COUNTER, nil, messages},
		{entry{"bytes_sent_to", "bytes in those messages"}, handle.MPI_T_PVAR_CLASS_AGGREGATE, nil, bytes},
		{entry{"unexpected_bytes", "bytes held of messages that no receive has asked for yet"}, handle.MPI_T_PVAR_CLASS_LEVEL, func(all *counters.Counters) int64 { return all.Unexpected }, nil},
		{entry{"unexpected_peak", "the most of those since counting began"}, handle.MPI_T_PVAR_CLASS_HIGHWATERMARK, func(all *counters.Counters) int64 { return all.UnexpectedPeak }, nil},
	}
}

func callsMade(all *counters.Counters) (sum int64) {
	for i := counters.OverflowSite; i < len(all.Sites); i++ {
		sum += all.Sites[i].Count
	}
	return sum
}

func lateSenderTime(all *counters.Counters) (sum int64) {
	for i := range all.Waits {
		if w := &all.Waits[i]; w.Pattern == counters.LateSender {
			sum += w.Time
		}
	}
	return sum
}

func overPeers(of func(*counters.Traffic) int64) func(*counters.Counters) int64 {
	return func(all *counters.Counters) (sum int64) {
		for peer := range all.Header().Ranks {
			sum += of(all.Traffic(peer))
		}
		return sum
	}
}

// continuous reports whether the pvar is a state rather than a sum, so that it cannot be stopped or set.
func (v *Pvar) continuous() bool {
	return v.class == handle.MPI_T_PVAR_CLASS_LEVEL || v.class == handle.MPI_T_PVAR_CLASS_HIGHWATERMARK
}

func (v *Pvar) timer() bool { return v.class == handle.MPI_T_PVAR_CLASS_TIMER }

// startCounting turns the rank's counters on, now or when MPI starts.
func startCounting() error {
	state.counting = true
	if p := process(); p != nil && !p.Counted() {
		if p.StartCounting() != nil {
			return fault.ToolMemory
		}
		direct.Calls(true) // this changes the table that the front already has
	}
	return nil
}

// PvarAt returns the pvar with an index.
func PvarAt(index int) (*Pvar, error) { return byIndex(catalog.pvars, index) }

// PvarGetNum implements MPI_T_pvar_get_num.
func PvarGetNum() (int, error) { return len(catalog.pvars), nil }

// PvarGetIndex implements MPI_T_pvar_get_index.
func PvarGetIndex(name string, class int) (int, error) {
	i, err := indexOf(catalog.pvars, name)
	if catalog.pvars[i].class != class {
		return 0, fault.ToolInvalidName
	}
	return i, err
}

// PvarGetInfo implements MPI_T_pvar_get_info.
func PvarGetInfo(v *Pvar, name uintptr, nameLen *int32, help uintptr, helpLen *int32) (
	verbosity, class int, t *handle.Datatype, enum, bind int, readOnly, continuous, atomic bool, err error) {
	v.describe(name, nameLen, help, helpLen)
	t = handle.Datatypes.Lookup(handle.MPI_UNSIGNED_LONG_LONG)
	if v.timer() {
		t = handle.Datatypes.Lookup(handle.MPI_DOUBLE)
	}
	bind = handle.MPI_T_BIND_NO_OBJECT
	if v.ofPeer != nil {
		bind = handle.MPI_T_BIND_MPI_COMM
	}
	return handle.MPI_T_VERBOSITY_USER_BASIC, v.class, t, handle.MPI_T_ENUM_NULL, bind, v.continuous(), v.continuous(), !v.continuous(), nil
}
