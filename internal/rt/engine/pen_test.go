package engine

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"testing"

	"pgregory.net/rapid"

	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

func TestPenWritesTheSameBytesInEveryState(t *testing.T) {
	const most = 20 << 10
	var e Engine
	defer e.memory.release()
	from, got, want := mapped[[4 * most]byte](t), mapped[[2 * most]byte](t), mapped[[2 * most]byte](t)
	_, _ = rand.NewChaCha8([32]byte{}).Read(from[:]) // it never fails
	gappy, err := datatype.Vector(most/8, 2, 3, datatype.Int64)
	if err != nil {
		t.Fatal(err)
	}
	defer runtime.KeepAlive(gappy)
	shapes := []Data{Bytes(raw.Addr(from), 2*most), DataOf(raw.Addr(from), 1, gappy)}
	rapid.Check(t, func(t *rapid.T) {
		p := pen{around: rapid.Bool().Draw(t, "around"), written: rapid.SampledFrom([]int{0, trialEvery}).Draw(t, "written")}
		n, offset, at := rapid.IntRange(aroundLeast-1, most).Draw(t, "n"), rapid.IntRange(0, 99).Draw(t, "offset"), rapid.IntRange(0, 99).Draw(t, "at")
		d := rapid.SampledFrom(shapes).Draw(t, "data")
		clear(got[:])
		clear(want[:])
		d.Read(raw.Addr(&want[at]), offset, n)
		e.pack(&p, raw.Addr(&got[at]), &d, offset, n)
		if !bytes.Equal(got[:], want[:]) {
			t.Fatal("the bytes differ")
		}
	})
}

func TestPenChangesAfterTwoTrialsInARow(t *testing.T) {
	var p pen
	for i, step := range [][2]bool{{true, false}, {false, false}, {true, false}, {true, true}, {false, true}, {false, false}} {
		p.judge(step[0])
		if p.around != step[1] {
			t.Fatalf("after trial %d, around is %t", i, p.around)
		}
	}
}
