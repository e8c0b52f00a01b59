package endtoend

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tutti-mpi/tutti/internal/rig"
)

func TestRecoveryOverNetworks(t *testing.T) {
	program := compile(t, "ft_recovery.c")
	overNetworks(t, func(t *testing.T, flags []string) {
		r := execute(deadline, nil, withULFM(5, slices.Concat(flags, []string{program, "2", "1", "300"})...)...)
		if strings.Contains(r.stderr, "libfabric.so") {
			missing(t, "%s", r.stderr)
		}
		survivorsFinish(t, 3, r)
	})
}

func TestThreadsRecoverSideBySide(t *testing.T) {
	program := compile(t, "ft_threads.c")
	for delay, flags := range map[string][]string{"300": nil, "5000": nil, "20000": overTCP} {
		survivorsFinish(t, 3, execute(deadline, onLoopback, withULFM(4, slices.Concat(flags, []string{program, delay})...)...))
	}
}

func TestSpawnedRanksReplaceDeadOnes(t *testing.T) {
	program := compile(t, "ft_respawn.c")
	for seed, flags := range [][]string{nil, nil, overTCP} {
		allFinish(4)(t, execute(deadline, onLoopback, withULFM(4, slices.Concat(flags, []string{program, strconv.Itoa(seed), "4"})...)...))
	}
}

// The host has a rank of the first world, which is on libfabric, and a spawned one. The replacements of both must run elsewhere.
func TestClusterReplacesALostHost(t *testing.T) {
	c := rig.New(t, rig.Config{Hosts: 3})
	env := append([]string{"LOST_HOST=n3"}, shortSilenceLimit...)
	job := c.Hosts[0].Start(overFabric.command(t, env, "--with-ft", "ulfm", compile(t, "ft_respawn.c"), "1", "0")...)
	await(t, job, 1, func() int { return strings.Count(job.SoFar().Stderr, "ready\n") })
	c.Hosts[2].Cut()
	allFinish(6)(t, asResult(job.Wait(deadline)))
	rig.Eventually(t, c.Idle)
}
