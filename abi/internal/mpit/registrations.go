package mpit

import (
	"slices"
	"sync/atomic"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/sys"
)

// Registration is a tool's event registration.
type Registration struct {
	handle, event int
	callbacks     [handle.MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE + 1]callback // by safety level
	dropped       uintptr
	users         int      // counts its handle, and each callback that is running
	onFree        callback // called when users falls to 0
}

type callback struct{ function, data uintptr }

// registrations lists those that have not been freed, or is nil. Raise reads it without the lock, so the slice is
// replaced, never changed.
var registrations atomic.Pointer[[]*Registration]

func currentRegistrations() []*Registration {
	if all := registrations.Load(); all != nil {
		return *all
	}
	return nil
}

// safetyNeeded returns the safety level that a callback must have. At that level it may always call MPI.
func safetyNeeded() uintptr {
	if handle.CallsOverlap.Load() {
		return handle.MPI_T_CB_REQUIRE_THREAD_SAFE
	}
	return handle.MPI_T_CB_REQUIRE_NONE
}

// Raise runs the callbacks that are registered for an event. The caller must hold no lock.
func Raise(event, first, second int) {
	for _, r := range currentRegistrations() {
		if r.event == event {
			deliver(r, &EventInstance{[2]int{first, second}, int(sys.Nanotime())})
		}
	}
}

// deliver calls the least safe callback that is safe enough. Without one the event is dropped.
func deliver(r *Registration, o *EventInstance) {
	state.Lock()
	defer Unlock()
	if state.objects[r.handle] == nil {
		return
	}
	registered := func(k callback) bool { return k.function != 0 }
	needed := safetyNeeded()
	instance := newHandle(o)
	callbacks, dropped := r.callbacks, r.dropped // copies, for use without the lock
	r.users++
	state.Unlock()
	if i := slices.IndexFunc(callbacks[needed:], registered); i >= 0 {
		k := callbacks[needed:][i]
		program.Call(k.function, uintptr(instance), uintptr(r.handle), needed, k.data)
	} else if i := slices.IndexFunc(callbacks[:], registered); i >= 0 && dropped != 0 {
		program.Call(dropped, 1, uintptr(r.handle), 0, needed, callbacks[i].data)
	}
	state.Lock()
	delete(state.objects, instance)
	release(r)
}

// release ends one use of a registration.
func release(r *Registration) {
	r.users--
	if r.users == 0 && r.onFree.function != 0 {
		state.afterUnlock = append(state.afterUnlock, func() {
			program.Call(r.onFree.function, uintptr(r.handle), safetyNeeded(), r.onFree.data)
		})
	}
}

// EventHandleAlloc implements MPI_T_event_handle_alloc.
func EventHandleAlloc(index int, _ uintptr, _ *handle.Info) (int, error) {
	if _, err := byIndex(catalog.events, index); err != nil {
		return 0, err
	}
	r := &Registration{event: index, users: 1}
	r.handle = newHandle(r)
	registrations.Store(new(append(slices.Clone(currentRegistrations()), r)))
	return r.handle, nil
}

// EventHandleFree implements MPI_T_event_handle_free.
func EventHandleFree(r *Registration, data, function uintptr) error {
	delete(state.objects, r.handle)
	registrations.Store(new(slices.DeleteFunc(slices.Clone(currentRegistrations()), func(other *Registration) bool { return other == r })))
	r.onFree = callback{function, data}
	release(r)
	return nil
}

func (r *Registration) checkSafety(safety int) error {
	if uint(safety) >= uint(len(r.callbacks)) {
		return fault.ToolInvalid
	}
	return nil
}

// EventRegisterCallback implements MPI_T_event_register_callback.
func EventRegisterCallback(r *Registration, safety int, _ *handle.Info, data, function uintptr) error {
	err := r.checkSafety(safety)
	if err == nil {
		r.callbacks[safety] = callback{function, data}
	}
	return err
}

// EventSetDroppedHandler implements MPI_T_event_set_dropped_handler.
func EventSetDroppedHandler(r *Registration, function uintptr) error {
	r.dropped = function
	return nil
}

// Registrations and their callbacks take no hints, so the next four functions only check their arguments.

// EventHandleSetInfo implements MPI_T_event_handle_set_info.
func EventHandleSetInfo(*Registration, *handle.Info) error { return nil }

// EventHandleGetInfo implements MPI_T_event_handle_get_info.
func EventHandleGetInfo(*Registration) (*handle.Info, error) { return handle.NewInfo(), nil }

// EventCallbackSetInfo implements MPI_T_event_callback_set_info.
func EventCallbackSetInfo(r *Registration, safety int, _ *handle.Info) error {
	return r.checkSafety(safety)
}

// EventCallbackGetInfo implements MPI_T_event_callback_get_info.
func EventCallbackGetInfo(r *Registration, safety int) (*handle.Info, error) {
	return handle.NewInfo(), r.checkSafety(safety)
}
