package engine

import (
	"bytes"
	"math"
	"testing"
	"unsafe"

	"pgregory.net/rapid"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

func TestRecordIsOneCacheLine(t *testing.T) {
	if size := unsafe.Sizeof(record{}); size != cacheLine {
		t.Fatalf("a record has %d bytes", size)
	}
}

// mapped returns a zero value that never moves.
func mapped[T any](t interface{ Cleanup(func()) }) *T {
	size := int(unsafe.Sizeof(*new(T)))
	addr := mapMemory(-1, 0, size)
	t.Cleanup(func() { unmapMemory(addr, size) })
	return raw.At[T](addr)
}

// The ring starts just short of where its record numbers wrap, as after hours of traffic.
func TestRingKeepsBytesAndNeverJams(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shape := ringShape{records: 16, data: 4096}
		addr := mapMemory(-1, 0, shape.size())
		defer unmapMemory(addr, shape.size())
		w := mapped[writer](t)
		var r reader
		w.attach(addr, shape)
		r.attach(addr, shape)
		for w.next = math.MaxUint32 - 60; w.next != math.MaxUint32-20; {
			w.publish(w.current())
		}
		w.recordsRead, r.next = w.next, w.next
		r.report()

		var inFlight [][]byte
		read := func() {
			rec := r.peek()
			if rec == nil || !bytes.Equal(raw.Bytes(r.payload(rec), int(rec.length)), inFlight[0]) {
				t.Fatal("a record is missing or wrong")
			}
			inFlight = inFlight[1:]
			if r.pass(rec) {
				r.report()
			}
		}
		for i, n := range rapid.SliceOfN(rapid.IntRange(-1, w.payloadLimit()), 100, 300).Draw(t, "lengths") {
			if n < 0 {
				for len(inFlight) > 0 {
					read()
				}
				if r.peek() != nil {
					t.Fatal("an empty ring shows a record")
				}
				continue
			}
			rec := w.reserve(eagerRecord, n)
			for ; rec == nil; rec = w.reserve(eagerRecord, n) {
				if len(inFlight) == 0 {
					t.Fatalf("an empty ring has no room for %d bytes", n)
				}
				read()
			}
			inFlight = append(inFlight, bytes.Repeat([]byte{byte(i)}, n))
			copy(raw.Bytes(w.payload(rec), n), inFlight[len(inFlight)-1])
			w.publish(rec)

			// No claim may touch what is in flight.
			w.lastData = wholeLines(n)
			w.prepareData()
			w.expect()
			for spare := (spareClaim{raw.RefTo(w), w.position, w.position + w.dataMask}); spare.ring != 0; {
				spare.step()
			}
		}
	})
}
