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

// The job is too large for each rank to fetch all addresses as its first session ends.
func TestLaterSessionUnderAnotherLauncher(t *testing.T) {
	const raiseLimit = `ulimit -n "$(ulimit -Hn)" && exec "$@"` // mpiexec holds several descriptors for each rank
	hydra, program := testTool(t, "conda/bin/mpiexec.hydra"), compile(t, "later_session.c")
	allFinish(1025)(t, execute(2*deadline, []string{"TUTTI_TRANSPORTS=tcp"}, "sh", "-c", raiseLimit, "sh", hydra, "-n", "1025", program))
}
