package mpit

import (
	"math"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/sys"
)

// event is a type of event. Each has two elements, which are ints. No direct call raises one.
type event struct {
	entry
	elements [2]string
}

// The events' indices.
const (
	CommCreated = iota
	CommFreed
	ErrorRaised
)

func listEvents() []event {
	return []event{
		CommCreated: {entry{"comm_created", "a call has made a communicator"}, [2]string{"size", "rank"}},
		CommFreed:   {entry{"comm_freed", "a call has freed a communicator"}, [2]string{"size", "rank"}},
		ErrorRaised: {entry{"error_raised", "a call has failed, and its error handler is next"}, [2]string{"code", "fatal"}},
	}
}

// EventInstance is one raising of an event, as a callback sees it.
type EventInstance struct {
	values [2]int
	at     int
}

// sources returns the one source of events.
func sources() []entry {
	return []entry{{"rank", "the calls of this rank, timed by the clock of MPI_Wtime"}}
}

// SourceGetNum implements MPI_T_source_get_num.
func SourceGetNum() (int, error) { return len(sources()), nil }

// SourceGetInfo promises no order, since each thread raises its own events.
func SourceGetInfo(index int, name uintptr, nameLen *int32, help uintptr, helpLen *int32) (order, perSecond, maxTicks int, _ *handle.Info, err error) {
	s, err := byIndex(sources(), index)
	if err == nil {
		s.describe(name, nameLen, help, helpLen)
	}
	return handle.MPI_T_SOURCE_UNORDERED, 1e9, math.MaxInt, handle.NewInfo(), err
}

// SourceGetTimestamp implements MPI_T_source_get_timestamp.
func SourceGetTimestamp(index int) (int, error) {
	_, err := byIndex(sources(), index)
	return int(sys.Nanotime()), err
}

// EventGetNum implements MPI_T_event_get_num.
func EventGetNum() (int, error) { return len(catalog.events), nil }

// EventGetIndex implements MPI_T_event_get_index.
func EventGetIndex(name string) (int, error) { return indexOf(catalog.events, name) }

// EventGetInfo implements MPI_T_event_get_info.
func EventGetInfo(index int, name uintptr, nameLen *int32, types, displacements uintptr, length *int32,
	help uintptr, helpLen *int32) (verbosity, enum int, _ *handle.Info, bind int, err error) {
	e, err := byIndex(catalog.events, index)
	if err != nil {
		return 0, 0, nil, 0, err
	}
	e.describe(name, nameLen, help, helpLen)
	if length != nil {
		n := max(0, min(int(*length), len(e.elements)))
		if types != 0 {
			program.Store(types, 4, []int{handle.MPI_INT, handle.MPI_INT}[:n]...)
		}
		if displacements != 0 {
			program.Store(displacements, 8, []int{0, 4}[:n]...)
		}
		*length = int32(len(e.elements))
	}
	return handle.MPI_T_VERBOSITY_USER_BASIC, eventEnums + index, handle.NewInfo(), handle.MPI_T_BIND_NO_OBJECT, nil
}

// EventRead implements MPI_T_event_read.
func EventRead(instance *EventInstance, element int, to uintptr) error {
	if uint(element) >= uint(len(instance.values)) {
		return fault.ToolInvalidIndex
	}
	program.Store(to, 4, instance.values[element])
	return nil
}

// EventCopy implements MPI_T_event_copy.
func EventCopy(instance *EventInstance, to uintptr) error {
	program.Store(to, 4, instance.values[:]...)
	return nil
}

// EventGetTimestamp implements MPI_T_event_get_timestamp.
func EventGetTimestamp(instance *EventInstance) (int, error) { return instance.at, nil }

// EventGetSource implements MPI_T_event_get_source.
func EventGetSource(*EventInstance) (int, error) { return 0, nil }
