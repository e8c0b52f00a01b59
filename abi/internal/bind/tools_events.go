package bind

import (
	"math"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/fault"
)

// event is a kind of thing that a tool can be told of. Each carries two ints. None arises in a direct call.
type event struct {
	entry
	elements [2]string
}

// The events' indices.
const (
	commCreated = iota
	commFreed
	errorRaised
)

func listEvents() []event {
	return []event{
		commCreated: {entry{"comm_created", "a call has made a communicator"}, [2]string{"size", "rank"}},
		commFreed:   {entry{"comm_freed", "a call has freed a communicator"}, [2]string{"size", "rank"}},
		errorRaised: {entry{"error_raised", "a call has failed, and its error handler is next"}, [2]string{"code", "fatal"}},
	}
}

// occurrence is an event as a callback gets it.
type occurrence struct {
	values [2]int
	at     int
}

// sources has the one place that events come from.
func sources() []entry {
	return []entry{{"rank", "the calls of this rank, timed by the clock of MPI_Wtime"}}
}

func timestamp() int {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // every kernel has that clock
	return int(now.Nano())
}

func (c *call) TSourceGetNum() (int, error) { return len(sources()), nil }

// TSourceGetInfo promises no order, since threads tell of their own events.
func (c *call) TSourceGetInfo(index int, name uintptr, nameRoom *int32, help uintptr, helpRoom *int32) (order, perSecond, most int, _ *handle.Info, err error) {
	s, err := listed(sources(), index)
	if err == nil {
		s.describe(name, nameRoom, help, helpRoom)
	}
	return handle.MPI_T_SOURCE_UNORDERED, 1e9, math.MaxInt, handle.NewInfo(), err
}

func (c *call) TSourceGetTimestamp(index int) (int, error) {
	_, err := listed(sources(), index)
	return timestamp(), err
}

func (c *call) TEventGetNum() (int, error)              { return len(tools.events), nil }
func (c *call) TEventGetIndex(name string) (int, error) { return named(tools.events, name) }

func (c *call) TEventGetInfo(index int, name uintptr, nameRoom *int32, types, displacements uintptr, room *int32,
	help uintptr, helpRoom *int32) (verbosity, enum int, _ *handle.Info, bind int, err error) {
	e, err := listed(tools.events, index)
	if err != nil {
		return 0, 0, nil, 0, err
	}
	e.describe(name, nameRoom, help, helpRoom)
	if room != nil {
		c.storeAll(arg{word: int(types)}.unless(0), int(*room), 4, []int{handle.MPI_INT, handle.MPI_INT})
		c.storeAll(arg{word: int(displacements)}.unless(0), int(*room), 8, []int{0, 4})
		*room = int32(len(e.elements))
	}
	return handle.MPI_T_VERBOSITY_USER_BASIC, eventEnums + index, handle.NewInfo(), handle.MPI_T_BIND_NO_OBJECT, nil
}

func (c *call) TEventRead(token, element int, to uintptr) error {
	o, err := fromToken[occurrence](token)
	if err != nil {
		return err
	} else if uint(element) >= uint(len(o.values)) {
		return fault.ToolInvalidIndex
	}
	storeAt(to, 4, o.values[element])
	return nil
}

func (c *call) TEventCopy(token int, to uintptr) error {
	o, err := fromToken[occurrence](token)
	if err == nil {
		c.storeAll(arg{word: int(to)}, len(o.values), 4, o.values[:])
	}
	return err
}

func (c *call) TEventGetTimestamp(token int) (int, error) {
	o, err := fromToken[occurrence](token)
	if err != nil {
		return 0, err
	}
	return o.at, nil
}

func (c *call) TEventGetSource(token int) (int, error) {
	_, err := fromToken[occurrence](token)
	return 0, err
}
