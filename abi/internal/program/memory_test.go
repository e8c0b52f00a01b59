package program

import (
	"testing"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// These stand for the program's memory, which never moves.
var (
	ints  [4]int32
	chars [6]byte
)

func TestStoresStayInBounds(t *testing.T) {
	Attach(new(handle.Shared), nil)
	ints = [4]int32{9, 9, 9, 9}
	Store(raw.Addr(&ints), 4, -1, 1<<40, 3)
	if want := [4]int32{-1, handle.MPI_UNDEFINED, 3, 9}; ints != want || Load(raw.Addr(&ints), 4) != -1 {
		t.Errorf("stored %v, want %v", ints, want)
	}
	copy(chars[:], "xxxxxx")
	StoreString(raw.Addr(&chars), 4, "abcdefgh")
	if string(chars[:]) != "abc\x00xx" || LoadString(raw.Addr(&chars)) != "abc" {
		t.Errorf("stored %q", chars)
	}
}
