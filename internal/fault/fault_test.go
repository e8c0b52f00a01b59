package fault

import (
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestErrorHasItsClassAndDetail(t *testing.T) {
	err := New(Truncate, "rank %d sent %d bytes", 1, 4096)
	if want := "message truncated: rank 1 sent 4096 bytes"; err.Error() != want {
		t.Errorf("got %q, want %q", err, want)
	}
	if !errors.Is(err, Truncate) || errors.Is(err, Count) {
		t.Errorf("%v does not match just its own class", err)
	}
}

func TestClassOf(t *testing.T) {
	for err, want := range map[error]Class{
		nil:                 Success,
		io.EOF:              Other,
		Tag:                 Tag,
		New(Rank, "rank 9"): Rank,
		fmt.Errorf("MPI_Send: %w", New(Type, "null")): Type,
	} {
		if got := ClassOf(err); got != want {
			t.Errorf("%v: got class %d, want %d", err, got, want)
		}
	}
}

func TestEveryClassHasItsOwnText(t *testing.T) {
	seen := map[string]Class{}
	for c := Class(-1); c <= ABI+1; c++ {
		// MPICH leaves 54 unused.
		if want := c >= Success && c <= ABI && c != 54; c.Known() != want {
			t.Errorf("class %d: Known is %v", c, !want)
		}
		if other, taken := seen[c.Error()]; taken {
			t.Errorf("classes %d and %d both read %q", other, c, c)
		}
		seen[c.Error()] = c
	}
}

func TestPrintable(t *testing.T) {
	if got, want := Printable("größe \x1b[2J\n"), "größe ?[2J?"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
