package handle

import "testing"

func TestTableTellsHandlesApart(t *testing.T) {
	var table Table[int]
	objects := make([]int, 3*chunkSize)
	handles := make([]Handle, len(objects))
	table.Set(MPI_CHAR, &objects[0])
	table.Set(MPI_DOUBLE_INT, &objects[1]) // the same low bits as MPI_CHAR
	for i := range objects {
		handles[i] = table.Add(MPI_DATATYPE_NULL, &objects[i])
	}
	for i, h := range handles {
		if table.Lookup(h) != &objects[i] {
			t.Fatalf("handle %#x does not name object %d", h, i)
		}
	}
	if table.Lookup(MPI_CHAR) != &objects[0] || table.Lookup(MPI_DOUBLE_INT) != &objects[1] {
		t.Error("predefined handles collide")
	}

	stale := handles[5]
	table.Remove(stale)
	table.Remove(stale)
	first, second := table.Add(MPI_DATATYPE_NULL, &objects[0]), table.Add(MPI_DATATYPE_NULL, &objects[1])
	if first&indexMask != stale&indexMask || second&indexMask == stale&indexMask {
		t.Errorf("after freeing %#x twice, got %#x and %#x: want its index once", stale, first, second)
	}
	otherKind := handles[0]&^kindMask | MPI_COMM_NULL
	for _, h := range []Handle{0, stale, otherKind, MPI_DATATYPE_NULL, MPI_COMM_SELF, 0xffffffff} {
		if table.Lookup(h) != nil {
			t.Errorf("handle %#x names an object", h)
		}
	}
}

func TestPredefinedTypesHaveSlotsOfTheirOwn(t *testing.T) {
	var table Table[int]
	for _, p := range predefinedTypes {
		if table.find(p.handle).handle != 0 {
			t.Errorf("%s shares a slot", p.t.Name())
		}
		table.Set(p.handle, new(int))
		// MPICH's basic types carry their size.
		if size := int(p.handle >> 8 & 0xff); p.handle>>30 == 1 && size != p.t.Size() {
			t.Errorf("%s has %d bytes, but its handle says %d", p.t.Name(), p.t.Size(), size)
		}
	}
}

func TestASpareHasNoHandleUntilItIsReused(t *testing.T) {
	var table Table[int]
	objects := make([]int, maxSpares+1)
	var handles []Handle
	for i := range objects {
		handles = append(handles, table.Add(MPI_OP_NULL, &objects[i]))
		if kept := table.KeepSpare(handles[i]); kept != (i < maxSpares) || kept != (table.Lookup(handles[i]) == nil) {
			t.Fatalf("keeping object %d gave %v, or its handle says otherwise", i, kept)
		}
	}
	if table.MakeRoomForSpare() != &objects[0] || table.MakeRoomForSpare() != nil || table.KeepSpare(handles[1]) {
		t.Fatal("the oldest spare alone was not dropped, or a handle was freed twice")
	}
	if h := table.Reuse(1); table.Lookup(h) != &objects[2] || table.Lookup(handles[2]) != nil || table.Spare(1) != &objects[3] {
		t.Error("the spare has not left the list with a new handle")
	}
	if h := table.Add(MPI_OP_NULL, new(int)); h != handles[0].nextGeneration() {
		t.Errorf("got %#x, not the slot of the dropped spare", h)
	}
}
