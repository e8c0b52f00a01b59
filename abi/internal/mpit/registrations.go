package mpit

import (
	"slices"
	"sync/atomic"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/fault"
)

// registration is a tool's event registration.
type registration struct {
	handle, event int
	callbacks     [handle.MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE + 1]callback // by safety level
	dropped       uintptr
	users         int      // counts its handle, and each callback that is running
	onFree        callback // called when users falls to 0
}

type callback struct{ function, data uintptr }

// registrations lists those that have not been freed, or is nil. Raise reads it without the lock, so the slice is
// replaced, never changed.
var registrations atomic.Pointer[[]*registration]

func currentRegistrations() []*registration {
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
			deliver(r, &eventInstance{[2]int{first, second}, timestamp()})
		}
	}
}

// deliver calls the least safe callback that is safe enough. Without one the event is dropped.
func deliver(r *registration, o *eventInstance) {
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
func release(r *registration) {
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
	r := &registration{event: index, users: 1}
	r.handle = newHandle(r)
	registrations.Store(new(append(slices.Clone(currentRegistrations()), r)))
	return r.handle, nil
}

// EventHandleFree implements MPI_T_event_handle_free.
func EventHandleFree(h int, data, function uintptr) error {
	r, err := fromHandle[registration](h)
	if err != nil {
		return err
	}
	delete(state.objects, h)
	registrations.Store(new(slices.DeleteFunc(slices.Clone(currentRegistrations()), func(other *registration) bool { return other == r })))
	r.onFree = callback{function, data}
	release(r)
	return nil
}

func callbackOf(h, safety int) (*callback, error) {
	r, err := fromHandle[registration](h)
	if err != nil {
		return nil, err
	} else if uint(safety) >= uint(len(r.callbacks)) {
		return nil, fault.ToolInvalid
	}
	return &r.callbacks[safety], nil
}

// EventRegisterCallback implements MPI_T_event_register_callback.
func EventRegisterCallback(h, safety int, _ *handle.Info, data, function uintptr) error {
	k, err := callbackOf(h, safety)
	if err == nil {
		*k = callback{function, data}
	}
	return err
}

// EventSetDroppedHandler implements MPI_T_event_set_dropped_handler.
func EventSetDroppedHandler(h int, function uintptr) error {
	r, err := fromHandle[registration](h)
	if err == nil {
		r.dropped = function
	}
	return err
}

// Registrations and their callbacks take no hints, so the next four functions only check their arguments.

// EventHandleSetInfo implements MPI_T_event_handle_set_info.
func EventHandleSetInfo(h int, _ *handle.Info) error {
	_, err := fromHandle[registration](h)
	return err
}

// EventHandleGetInfo implements MPI_T_event_handle_get_info.
func EventHandleGetInfo(h int) (*handle.Info, error) {
	return handle.NewInfo(), EventHandleSetInfo(h, nil)
}

// EventCallbackSetInfo implements MPI_T_event_callback_set_info.
func EventCallbackSetInfo(h, safety int, _ *handle.Info) error {
	_, err := callbackOf(h, safety)
	return err
}

// EventCallbackGetInfo implements MPI_T_event_callback_get_info.
func EventCallbackGetInfo(h, safety int) (*handle.Info, error) {
	return handle.NewInfo(), EventCallbackSetInfo(h, safety, nil)
}
