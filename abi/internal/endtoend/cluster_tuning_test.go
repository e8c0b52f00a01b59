package endtoend

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tutti-mpi/tutti/internal/rig"
)

// Bruck's alltoall has four rounds on 16 ranks, and the direct one has one.
func TestClusterTunerFollowsADelay(t *testing.T) {
	c := rig.New(t, rig.Config{Hosts: 16, Data: true})
	c.Delay(rig.Data, 25*time.Millisecond)
	for _, run := range []struct{ tuning, calls, want string }{{"off", "5", "bruck (by the cost model)"}, {"on", "100", "direct (by timing"}} {
		r := c.Hosts[0].Run(mpirun, "-host", strings.Join(blocks(16, 1), ","), "--interfaces", string(rig.Data),
			"--tuning="+run.tuning, "--report-algorithms", compile(t, "exchanges.c"), run.calls)
		allFinish(16)(t, asResult(r))
		if !strings.Contains(r.Stderr, run.want) {
			t.Errorf("want %q, got %v", run.want, r)
		}
		t.Log(r.Stderr)
	}
}

func TestClusterRepeatedCollectives(t *testing.T) {
	c, program := rig.New(t, rig.Config{Hosts: 3}), compile(t, "repeated.c")
	for _, run := range []struct {
		ranks int
		flags []string
	}{
		{8, []string{"-host", "n1:4,n2:2,n3:2"}},
		{7, []string{"-host", "n1:3,n2:1,n3:3"}},
		{6, []string{"-host", "n1:2,n2:2,n3:2", "--map-by", "node"}},
	} {
		seed := strconv.Itoa(rand.IntN(1e9))
		t.Log(run, "seed", seed)
		command := append(append([]string{mpirun}, run.flags...), program, strconv.Itoa(int(30*stressDuration.Seconds())), seed)
		allFinish(run.ranks)(t, asResult(c.Hosts[0].Start(command...).Wait(deadline+10**stressDuration)))
	}
}
