package bind

import (
	"slices"
	"sync/atomic"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/fault"
)

// listener is a tool's registration for an event.
type listener struct {
	token, event int
	callbacks    [handle.MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE + 1]callback // by how safe they are
	dropped      uintptr
	users        int      // its handle, and the callbacks that are running
	farewell     callback // for when there are none
}

type callback struct{ function, data uintptr }

// listeners is nil if there never were any. The slice is replaced under the lock of tools, never changed.
var listeners atomic.Pointer[[]*listener]

func currentListeners() []*listener {
	if all := listeners.Load(); all != nil {
		return *all
	}
	return nil
}

// safetyNeeded returns what a callback must be able to stand. It may always call MPI.
func safetyNeeded() uintptr {
	if overlapping.Load() {
		return handle.MPI_T_CB_REQUIRE_THREAD_SAFE
	}
	return handle.MPI_T_CB_REQUIRE_NONE
}

// announce tells those who listen for an event. It takes the lock itself, and the caller holds no other.
func (c *call) announce(event, first, second int) {
	for _, l := range currentListeners() {
		if l.event == event {
			c.tell(l, &occurrence{[2]int{first, second}, timestamp()})
		}
	}
}

func (c *call) announceError() {
	if !c.ofTools() {
		c.announce(errorRaised, c.outward(c.Code), truth(c.Handler == handle.HandlerFatal))
	}
}

// tell calls the least safe callback that is safe enough. Without one the event is dropped.
func (c *call) tell(l *listener, o *occurrence) {
	tools.Lock()
	defer unlockTools()
	if tools.tokens[l.token] == nil {
		return
	}
	registered, needed := func(k callback) bool { return k.function != 0 }, safetyNeeded()
	instance, callbacks, dropped := newToken(o), l.callbacks, l.dropped
	l.users++
	tools.Unlock()
	if i := slices.IndexFunc(callbacks[needed:], registered); i >= 0 {
		k := callbacks[needed:][i]
		c.libc.CallBack(k.function, uintptr(instance), uintptr(l.token), needed, k.data)
	} else if i = slices.IndexFunc(callbacks[:], registered); i >= 0 && dropped != 0 {
		c.libc.CallBack(dropped, 1, uintptr(l.token), 0, needed, callbacks[i].data)
	}
	tools.Lock()
	delete(tools.tokens, instance)
	c.leave(l)
}

func (c *call) leave(l *listener) {
	l.users--
	if l.users == 0 && l.farewell.function != 0 {
		libc := c.libc
		tools.later = append(tools.later, func() {
			libc.CallBack(l.farewell.function, uintptr(l.token), safetyNeeded(), l.farewell.data)
		})
	}
}

func (c *call) TEventHandleAlloc(index int, _ uintptr, _ *handle.Info) (int, error) {
	if _, err := listed(tools.events, index); err != nil {
		return 0, err
	}
	l := &listener{event: index, users: 1}
	l.token = newToken(l)
	listeners.Store(new(append(slices.Clone(currentListeners()), l)))
	return l.token, nil
}

func (c *call) TEventHandleFree(token int, data, function uintptr) error {
	l, err := fromToken[listener](token)
	if err != nil {
		return err
	}
	delete(tools.tokens, token)
	listeners.Store(new(slices.DeleteFunc(slices.Clone(currentListeners()), func(other *listener) bool { return other == l })))
	l.farewell = callback{function, data}
	c.leave(l)
	return nil
}

func callbackOf(token, safety int) (*callback, error) {
	l, err := fromToken[listener](token)
	if err != nil {
		return nil, err
	} else if uint(safety) >= uint(len(l.callbacks)) {
		return nil, fault.ToolInvalid
	}
	return &l.callbacks[safety], nil
}

func (c *call) TEventRegisterCallback(token, safety int, _ *handle.Info, data, function uintptr) error {
	k, err := callbackOf(token, safety)
	if err == nil {
		*k = callback{function, data}
	}
	return err
}

func (c *call) TEventSetDroppedHandler(token int, function uintptr) error {
	l, err := fromToken[listener](token)
	if err == nil {
		l.dropped = function
	}
	return err
}

// No hint means anything to a registration or its callbacks, so none is in use.

func (c *call) TEventHandleSetInfo(token int, _ *handle.Info) error {
	_, err := fromToken[listener](token)
	return err
}

func (c *call) TEventHandleGetInfo(token int) (*handle.Info, error) {
	return handle.NewInfo(), c.TEventHandleSetInfo(token, nil)
}

func (c *call) TEventCallbackSetInfo(token, safety int, _ *handle.Info) error {
	_, err := callbackOf(token, safety)
	return err
}

func (c *call) TEventCallbackGetInfo(token, safety int) (*handle.Info, error) {
	return handle.NewInfo(), c.TEventCallbackSetInfo(token, safety, nil)
}
