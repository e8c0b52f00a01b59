package shm

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestBlocksAreSharedAndComeBackZeroed(t *testing.T) {
	files, err := Create(2)
	if err != nil {
		t.Fatal(err)
	}
	defer files.Close()
	mapped := func(b Block, err error) (Block, []byte) {
		if err != nil {
			t.Fatal(err)
		}
		memory, err := b.Map(files[0])
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = unix.Munmap(memory) })
		return b, memory
	}
	first, _ := mapped(Reserve(files[0], 100))
	second, own := mapped(Reserve(files[0], 100))
	if second.Offset < first.end() {
		t.Fatalf("%+v overlaps %+v", second, first)
	}
	own[99] = 1
	if _, other := mapped(Block{Offset: second.Offset, Size: second.Size}, nil); other[99] != 1 {
		t.Error("another mapping does not see the write")
	}
	second.Release(files[0])
	if third, memory := mapped(Reserve(files[0], 100)); third.Offset != second.Offset || memory[99] != 0 {
		t.Errorf("after %+v was released, %+v holds %d", second, third, memory[99])
	}
}
