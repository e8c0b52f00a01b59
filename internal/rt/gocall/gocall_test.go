package gocall

import (
	"errors"
	"io"
	"testing"

	"github.com/tutti-mpi/tutti/internal/fault"
)

func TestGateIsOpenOnAGoroutine(t *testing.T) {
	if err := Do(func() error { return io.EOF }); !errors.Is(err, io.EOF) {
		t.Errorf("Do returned %v", err)
	}
	err := Errorf(fault.Buffer, "the %s buffer at %#x has %d bytes", "send", uintptr(4096), -3)
	if want := fault.New(fault.Buffer, "the send buffer at 0x1000 has -3 bytes"); err.Error() != want.Error() || !errors.Is(err, fault.Buffer) {
		t.Errorf("Errorf returned %v, want %v", err, want)
	}
}
