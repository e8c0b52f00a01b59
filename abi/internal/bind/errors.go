package bind

import (
	"cmp"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/mpit"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// messages has the text of each recent error code, by its serial number. When a newer message has replaced that, the
// code still has its class.
var messages = struct {
	sync.Mutex
	serial int
	recent [1024]struct {
		code int
		text string
	}
	// Programs that recover compare codes with the classes of fault tolerance, as Open MPI allows. So such a class is
	// its own code, and has the text of its latest error.
	latest map[int]string
}{latest: map[int]string{}}

// name returns the name that the program has called.
func (c *call) name() string {
	return c.BaseName() + [...]string{handle.Large: "_c", handle.X: "_x", handle.Fortran: ""}[c.Form]
}

// code returns a new error code for err.
func (c *call) code(err error) int32 {
	if given, ok := errors.AsType[literalCode](err); ok {
		return int32(given)
	}
	messages.Lock()
	defer messages.Unlock()
	class, text := fault.ClassOf(err), c.name()+": "+err.Error()
	if fault.NeedsRecovery(err) {
		messages.latest[int(class)] = text
		return int32(class)
	}
	messages.serial = messages.serial%(lastCode()>>handle.ClassBits) + 1
	m := &messages.recent[messages.serial%len(messages.recent)]
	m.code, m.text = messages.serial<<handle.ClassBits|int(class), text
	return int32(m.code)
}

// raise leaves the call's error in the frame, with the handler for the front to call.
func (c *call) raise() {
	if c.handler == nil {
		c.object, c.handler = defaultErrorTarget()
	}
	if given, ok := errors.AsType[literalCode](c.err); ok && c.handler.Function == handle.HandlerFatal {
		c.err = c.describeCode(int(given), "a callback returned")
	}
	c.Code = c.code(c.err)
	// Programs compare with this class directly. A fatal error needs its message.
	if fault.ClassOf(c.err) == fault.InStatus && c.handler.Function != handle.HandlerFatal {
		c.Code = handle.MPI_ERR_IN_STATUS
	}
	c.Handler, c.Object, c.Raised = c.handler.Function, c.object, c.Code
	if c.Code == handle.MPI_ERR_IN_STATUS && c.inStatus != nil {
		c.Raised = c.code(c.inStatus)
	}
	if !c.isToolCall() {
		mpit.Raise(mpit.ErrorRaised, program.ErrorCode(c.Code), handle.Bool(c.Handler == handle.HandlerFatal))
	}
}

// unsupported fails a function that Tutti does not have.
func (c *call) unsupported() {
	c.err = fault.New(fault.UnsupportedOperation, "Tutti does not have this function yet")
}

func fatal() *handle.Errhandler { return handle.Errhandlers.Lookup(handle.MPI_ERRORS_ARE_FATAL) }

// initialHandlerName returns the initial_errhandler setting. MPI_Init reports a bad value, which counts as the default here.
var initialHandlerName = sync.OnceValue(func() settings.Errhandler {
	text, _ := settings.Named("initial_errhandler").Lookup(mpit.Getenv)
	name, _ := settings.ParseErrhandler(text)
	return cmp.Or(name, settings.ErrorsAreFatal)
})

func initialHandler() *handle.Errhandler {
	switch initialHandlerName() {
	case settings.ErrorsAbort:
		return handle.Errhandlers.Lookup(handle.MPI_ERRORS_ABORT)
	case settings.ErrorsReturn:
		return handle.Errhandlers.Lookup(handle.MPI_ERRORS_RETURN)
	default:
		return fatal()
	}
}

// defaultErrorTarget returns the communicator and handler for an error that belongs to no object. That was
// MPI_COMM_WORLD before MPI 4 and is MPI_COMM_SELF since, so a handler on either counts.
func defaultErrorTarget() (handle.Handle, *handle.Errhandler) {
	initial := initialHandler()
	for _, h := range [...]handle.Handle{handle.MPI_COMM_SELF, handle.MPI_COMM_WORLD} {
		if comm := handle.Comms.Lookup(h); comm != nil && comm.Errhandler.Load() != initial {
			return h, comm.Errhandler.Load()
		}
	}
	return handle.MPI_COMM_NULL, initial
}

// freedHandlers has the error handler of each freed communicator or file, by its handle, for the requests that outlive
// it. Handles are reused, which bounds its size.
var freedHandlers sync.Map

// raiseOn directs the call's error to the communicator, file or window that owns a request.
func (c *call) raiseOn(owner int32) {
	c.object = handle.Handle(owner)
	if comm := handle.Comms.Lookup(c.object); comm != nil {
		c.handler = comm.Errhandler.Load()
	} else if f := handle.Files.Lookup(c.object); f != nil {
		c.handler = f.Errhandler.Load()
	} else if w := handle.Wins.Lookup(c.object); w != nil {
		c.handler = w.Errhandler.Load()
	} else if last, ok := freedHandlers.Load(c.object); ok {
		c.handler = last.(*handle.Errhandler)
	}
}

func (c *call) ErrorClass(code int) (int, error) {
	if added, ok := findUserError(code); ok {
		return added.class, nil
	}
	return c.shared().ErrorClass(code)
}

func (c *call) ErrorString(code int) (string, int, error) {
	class, err := c.ErrorClass(code)
	if err != nil {
		return "", 0, err
	}
	if added, ok := findUserError(code); ok {
		return counted(added.text, int(program.Front.MaxErrorString))
	}
	messages.Lock()
	defer messages.Unlock()
	text := cmp.Or(messages.latest[code], fault.Class(class).Error())
	if m := &messages.recent[code>>handle.ClassBits%len(messages.recent)]; m.code == code && code != class {
		text = m.text
	}
	return counted(text, int(program.Front.MaxErrorString))
}

var createdHandlers sync.Map

// createErrhandler returns the same handler whenever it is given the same
// function, so handlers need not be counted or freed.
func (c *call) createErrhandler(k *kind, function uintptr) (*handle.Errhandler, error) {
	key := handle.Errhandler{Function: function, For: k.null}
	if known, ok := createdHandlers.Load(key); ok {
		return known.(*handle.Errhandler), nil
	}
	e := key
	e.Handle = add(c, &handle.Errhandlers, &errhandlerKind, &e)
	createdHandlers.Store(key, &e)
	return &e, c.err
}

// checkErrhandler returns an error if a handler was created for another kind of object.
func checkErrhandler(e *handle.Errhandler, k *kind) error {
	if e.For == 0 || e.For == k.null {
		return nil
	}
	return fault.New(fault.Errhandler, "errhandler is %#x, which was not made for a %s", uint32(e.Handle), k.noun)
}

// setErrhandler sets the handler of an object of kind k.
func setErrhandler(to *atomic.Pointer[handle.Errhandler], e *handle.Errhandler, k *kind) error {
	err := checkErrhandler(e, k)
	if err == nil {
		to.Store(e)
	}
	return err
}

// callErrhandler has the front call the handler of the call's object. The call itself succeeds.
func (c *call) callErrhandler(_ any, code int) error {
	if c.handler.Function != handle.HandlerFatal {
		c.Handler, c.Object, c.Raised = c.handler.Function, c.object, int32(code)
		return nil
	}
	return c.describeCode(code, "the program raised")
}

// describeCode turns an error code from the program into an error with a message, for a fatal handler.
func (c *call) describeCode(code int, how string) error {
	class, err := c.ErrorClass(code)
	if err != nil || class == handle.MPI_SUCCESS || class > lastCode() {
		class = handle.MPI_ERR_OTHER
	}
	if added, _ := findUserError(code); added.text != "" {
		return fault.New(fault.Class(class), "%s error code %d: %s", how, code, added.text)
	}
	return fault.New(fault.Class(class), "%s error code %d", how, code)
}

func (c *call) CommSetErrhandler(comm *handle.Comm, e *handle.Errhandler) error {
	return setErrhandler(&comm.Errhandler, e, &commKind)
}

func (c *call) SessionSetErrhandler(s *handle.Session, e *handle.Errhandler) error {
	return setErrhandler(&s.Errhandler, e, &sessionKind)
}

// getErrhandler returns the handler of the call's object.
func (c *call) getErrhandler(any) (*handle.Errhandler, error) { return c.handler, nil }

func (c *call) ErrhandlerFree(*handle.Errhandler) error { return nil }
