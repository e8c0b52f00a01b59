package endtoend

import "testing"

func TestCallsUseLittleTemporaryMemory(t *testing.T) {
	jobOver(t, nil, 4, compile(t, "scratch.c"))
	jobOver(t, overTCP, 4, compile(t, "scratch.c", "-DFORM=PERSISTENT"))
}
