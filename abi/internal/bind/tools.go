package bind

import (
	"slices"
	"strings"
	"sync"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/fault"
)

// The tool interface, MPI_T. Its bindings run under the lock of tools, and their errors are bare classes.

var tools struct {
	sync.Mutex
	users      int  // calls of MPI_T_init_thread that no MPI_T_finalize has answered
	overlap    bool // one was granted MPI_THREAD_MULTIPLE
	*catalogue      // from the first of those on

	tokens    map[int]any // what each handle stands for, but for those that an experiment has
	lastToken int
	later     []func() // for once the lock is free

	written, seen map[string]string // variables: those that tools have set, and those that the process started with
	counting      bool              // a tool has asked for a counter
}

// catalogue is all that a tool can list. It never changes.
type catalogue struct {
	controls   []control
	counters   []counter
	events     []event
	enums      []enumeration
	categories []category
}

// entry is what everything in the catalogue has.
type entry struct{ name, help string }

func (e entry) title() string { return e.name }

// describe stores both strings.
func (e entry) describe(name uintptr, nameRoom *int32, help uintptr, helpRoom *int32) {
	giveText(e.name, name, nameRoom)
	giveText(e.help, help, helpRoom)
}

// giveText stores as much as there is room for and says how much that was, or without a buffer how much it needs.
func giveText(text string, to uintptr, room *int32) {
	switch {
	case room == nil:
	case to == 0 || *room <= 0:
		*room = int32(len(text) + 1)
	default:
		*room = min(*room, int32(len(text)+1))
		storeText(arg{word: int(to)}, int(*room), text)
	}
}

// listed returns an entry of the catalogue, or an empty one and an error.
func listed[T any](list []T, index int) (*T, error) {
	if uint(index) >= uint(len(list)) {
		return new(T), fault.ToolInvalidIndex
	}
	return &list[index], nil
}

func named[T interface{ title() string }](list []T, name string) (int, error) {
	if i := slices.IndexFunc(list, func(t T) bool { return t.title() == name }); i >= 0 {
		return i, nil
	}
	return 0, fault.ToolInvalidName
}

// firstToken leaves the numbers below it to constants and enumerations.
const firstToken = 0x2000

func unusedToken() int {
	tools.lastToken = max(tools.lastToken+1, firstToken)
	return tools.lastToken
}

func newToken(object any) int {
	token := unusedToken()
	tools.tokens[token] = object
	return token
}

func fromToken[T any](token int) (*T, error) {
	if object, ok := tools.tokens[token].(*T); ok {
		return object, nil
	}
	return nil, fault.ToolInvalidHandle
}

func (c *call) ofTools() bool { return strings.HasPrefix(c.BaseName(), "MPI_T_") }

func (c *call) enterTools() {
	c.handler = handle.Errhandlers.Lookup(handle.MPI_ERRORS_RETURN)
	tools.Lock()
	if tools.users == 0 && c.Function != handle.MPI_T_init_thread {
		c.err = fault.ToolNotInitialized
	}
}

func (c *call) leaveTools() {
	unlockTools()
	if class, bare := c.err.(fault.Class); bare { //nolint:errorlint // a wrapped class is not the tool interface's
		c.err = givenCode(class)
	} else if c.err != nil {
		c.err = givenCode(fault.ToolInvalid)
	}
}

func unlockTools() {
	later := tools.later
	tools.later = nil
	tools.Unlock()
	for _, do := range later {
		do()
	}
}

// toolsOverlap reports whether a tool's thread may call at any time, so that the engine needs its lock.
func toolsOverlap() bool {
	tools.Lock()
	defer tools.Unlock()
	return tools.overlap
}

func (c *call) TInitThread(required int) (int, error) {
	if required < handle.MPI_THREAD_SINGLE || required > handle.MPI_THREAD_MULTIPLE {
		return 0, fault.ToolInvalid
	}
	if tools.catalogue == nil {
		tools.catalogue = &catalogue{controls: listControls(), counters: listCounters(), events: listEvents()}
		tools.enums, tools.categories, tools.tokens = listEnumerations(), listCategories(), map[int]any{}
	}
	if p := process(); p != nil && !p.Engine.Threaded() {
		required = min(required, handle.ThreadLevel)
	}
	tools.users++
	tools.overlap = tools.overlap || required == handle.MPI_THREAD_MULTIPLE
	return required, nil
}

func (c *call) TFinalize() error {
	tools.users--
	if tools.users == 0 {
		clear(tools.tokens)
		listeners.Store(nil)
	}
	return nil
}
