package mpit

import (
	"errors"
	"testing"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

type emptyEnvironment struct{ program.Library }

func (emptyEnvironment) Getenv(string) string { return "" }

// value stands for the tool's buffer, which never moves.
var value int

// start initializes the interface as a tool does before MPI_Init.
func start(t *testing.T) {
	program.Attach(new(handle.Shared), emptyEnvironment{})
	_, err := InitThread(handle.MPI_THREAD_SINGLE)
	expect(t, err, nil)
	t.Cleanup(func() { expect(t, Finalize(), nil) })
}

func expect(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got the error %v, want %v", got, want)
	}
}

// must returns an object that a stub would have looked up.
func must[T any](object *T, err error) *T {
	if err != nil {
		panic(err)
	}
	return object
}

func TestWrittenCvarReplacesItsVariable(t *testing.T) {
	start(t)
	index, err := CvarGetIndex("unexpected_limit")
	expect(t, err, nil)
	h, _, err := CvarHandleAlloc(must(CvarAt(index)), 0)
	expect(t, err, nil)
	v := must(FromHandle[CvarHandle](h))

	value = 4096
	expect(t, CvarWrite(v, raw.Addr(&value)), nil)
	value = -1
	expect(t, CvarWrite(v, raw.Addr(&value)), fault.ToolInvalid)
	expect(t, CvarRead(v, raw.Addr(&value)), nil)
	if text := Getenv("TUTTI_UNEXPECTED_LIMIT"); value != 4096 || text != "4096" {
		t.Errorf("the cvar reads as %d, and its variable as %q", value, text)
	}
	expect(t, CvarHandleFree(v), nil)
	_, err = FromHandle[CvarHandle](h)
	expect(t, err, fault.ToolInvalidHandle)
}

func TestPvarHandleBelongsToItsSession(t *testing.T) {
	start(t)
	first, _ := PvarSessionCreate()
	second, _ := PvarSessionCreate()
	session, other := must(SessionOf(first)), must(SessionOf(second))
	index, err := PvarGetIndex("unexpected_bytes", handle.MPI_T_PVAR_CLASS_LEVEL)
	expect(t, err, nil)
	h, _, err := PvarHandleAlloc(session, must(PvarAt(index)), 0)
	expect(t, err, nil)

	expect(t, PvarStop(session, h), fault.ToolNoStartStop) // a level is continuous
	expect(t, PvarStop(session, allHandles), nil)
	_, err = other.Pvar(h)
	expect(t, err, fault.ToolInvalidHandle)
	expect(t, PvarSessionFree(session), nil)
	_, err = SessionOf(first)
	expect(t, err, fault.ToolInvalidSession)
}
