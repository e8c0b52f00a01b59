package file

import (
	"errors"
	"os"
	"testing"

	"github.com/tutti-mpi/tutti/internal/core"
)

func TestWriteBackStartsOnceForEachByte(t *testing.T) {
	const step, size = 64 << 10, 8 * writeBackBytes
	for name, offset := range map[string]func(int) int{
		"forwards": func(at int) int { return at }, "backwards": func(at int) int { return size - step - at },
	} {
		var w writeBack
		started := 0
		for at := 0; at < 3*size; at += step {
			lo := offset(at % size)
			due, _ := w.add(byteRange{lo, lo + step})
			started += due.hi - due.lo
		}
		if started != size {
			t.Errorf("%s: write-back started for %d bytes of %d", name, started, size)
		}
	}
}

// Rank 0 created the file, so it must sync the directory even though only another rank has written.
func TestCloseSyncsTheDirectory(t *testing.T) {
	name := t.TempDir() + "/data"
	if err := os.WriteFile(name, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	onRanks(t, 2, func(world *core.Comm) error {
		f, err := Open(world, name, Create|WriteOnly, nil, 0)
		if err != nil {
			return err
		}
		_, err = f.move(true, make([]byte, world.Rank), 0)
		err = errors.Join(err, f.Close(0))
		if f.unsynced.name || f.unsynced.changed.Load() {
			t.Errorf("rank %d has left something unsynced", world.Rank)
		}
		return err
	})
}
