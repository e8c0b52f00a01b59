package message

import (
	"encoding/gob"
	"fmt"
	"hash/crc32"
	"io"
	"reflect"
	"sync"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/launch/hang"
	"github.com/tutti-mpi/tutti/internal/profile/record"
)

// bodies returns a value of every type that an Envelope can carry between hosts.
func bodies() []any {
	return []any{
		Heartbeat{}, Suspend{},
		Setup{}, Start{}, Signal{}, Interrupt{}, Stop{}, SpareDetached{}, Input{}, OutputAck{}, Reply{}, TimeRequest{}, SetClock{},
		Ready{}, Bindings{}, Failed{}, PMIViolation{}, Aborted{}, Exited{}, Signalled{}, GraceStatus{}, AllExited{}, Finished{}, Lost{},
		Output{}, InputAck{}, Request{}, SpawnClosed{}, TimeReply{},
		pmi.Put{}, pmi.KeyRequest{}, pmi.BarrierWaiting{}, pmi.BarrierIn{}, pmi.KeyReply{}, pmi.BarrierOut{},
		hang.Stalled{}, hang.SampleRequest{}, hang.SampleReply{}, hang.SnapshotRequest{}, hang.SnapshotReply{}, hang.Crashed{},
		record.Rank{},
		TerminalSize{}, Initializing{},
		hang.ReleaseRequest{},
		Survivable{}, Died{}, Idle{}, FenceIn{}, Unreachable{}, ProbeReply{}, Deaths{}, FenceOut{}, Probe{}, KillRanks{}, hang.CrashReport{},
	}
}

// Register tells package gob about the messages. A job on one host never calls it, and saves the time.
var Register = sync.OnceFunc(func() {
	for _, body := range bodies() {
		gob.RegisterName(fmt.Sprintf("%T", body), body)
	}
})

// Version returns a number that changes with the name or the type of any message, or of any field in one.
func Version() uint32 { return digest(bodies()...) }

func digest(values ...any) uint32 {
	sum := crc32.NewIEEE()
	for _, value := range values {
		describe(sum, reflect.TypeOf(value))
	}
	return sum.Sum32()
}

func describe(w io.Writer, t reflect.Type) {
	fmt.Fprintln(w, t, t.Kind())
	switch t.Kind() {
	case reflect.Struct:
		for field := range t.Fields() {
			fmt.Fprintln(w, field.Name)
			describe(w, field.Type)
		}
	case reflect.Array, reflect.Map, reflect.Pointer, reflect.Slice:
		describe(w, t.Elem())
	}
}
