package endtoend

import "testing"

func TestRanksNeedNoCallOfAnother(t *testing.T) {
	program := compile(t, "independence.c")
	for name, ranks := range map[string]int{"cancel": 2, "exited": 4, "freed": 2, "threads": 2} {
		for transport, flags := range map[string][]string{"shm": nil, "tcp": overTCP} {
			t.Run(name+"/"+transport, func(t *testing.T) {
				t.Parallel()
				jobOver(t, flags, ranks, program, name, t.TempDir())
			})
		}
	}
}
