package endtoend

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tutti-mpi/tutti/internal/rig"
)

// With no limit on silence, a job ends only if a failure is detected as such, not by a time-out.
var noSilenceLimit, shortSilenceLimit = []string{"TUTTI_SILENCE=0"}, []string{"TUTTI_SILENCE=2s"}

// rank returns a pattern for the mention of a rank whose number matches, alone or in a list.
func rank(number string) string { return `\b(rank|task)s? (\d+(-|, ?| and | to ))*` + number + `\b` }

// endsNaming checks that a job failed by itself, that one line of its output names
// the host and matches who, and that nothing of it is left on any host.
func endsNaming(t *testing.T, c *rig.Cluster, r rig.Result, host, who string) {
	t.Helper()
	hasHost, hasRank := regexp.MustCompile(`\b`+host+`\b`), regexp.MustCompile(who)
	names := func(line string) bool { return hasHost.MatchString(line) && hasRank.MatchString(line) }
	if r.Status <= 0 || !slices.ContainsFunc(strings.Split(r.Stdout+r.Stderr, "\n"), names) {
		t.Errorf("want a failure that names %s on %s, got %v", who, host, r)
	}
	rig.Eventually(t, c.Idle)
}

// injectFault runs a job under each launcher and injects a fault, which must end the job.
func injectFault(t *testing.T, launchers []launcher, env []string, state, host, who string, inject func(*testing.T, *rig.Cluster)) {
	program := compile(t, "cluster.c")
	forEach(t, launchers, func(t *testing.T, l launcher) {
		c := l.cluster(t, rig.Config{Hosts: 3, Data: true})
		job := hold(t, c.Hosts[0], 6, l.command(t, env, program, state)...)
		inject(t, c)
		endsNaming(t, c, job.Wait(deadline), host, who)
	})
}

func TestClusterKilledRank(t *testing.T) {
	for _, state := range []string{"busy", "waiting"} {
		t.Run(state, func(t *testing.T) {
			kill := func(t *testing.T, c *rig.Cluster) { send(t, process(t, c.Hosts[1], isRank(3)).PID, syscall.SIGKILL) }
			injectFault(t, allButHydra, noSilenceLimit, state, "n2", rank("3"), kill)
			// MPICH's mpiexec ends the other ranks before they can speak, and itself gives a process number.
			injectFault(t, []launcher{underHydra}, noSilenceLimit, state, "n2", `PID \d+ RUNNING AT`, kill)
		})
	}
}

func TestClusterKilledAgent(t *testing.T) {
	kill := func(t *testing.T, c *rig.Cluster) { send(t, process(t, c.Hosts[1], isRank(3)).Parent, syscall.SIGKILL) }
	injectFault(t, allButHydra, noSilenceLimit, "waiting", "n2", rank("[23]"), kill)
	// MPICH's mpiexec ends at once, on an assertion that names only its own host, and passes on no more output.
	injectFault(t, []launcher{underHydra}, noSilenceLimit, "waiting", "n1", "mpiexec@", kill)
}

func TestClusterKilledSSH(t *testing.T) {
	injectFault(t, []launcher{overSSH, overFabric}, noSilenceLimit, "waiting", "n3", rank("[45]"), func(t *testing.T, c *rig.Cluster) {
		send(t, process(t, c.Hosts[0], func(p rig.Process) bool { return isSSH(p) && slices.Contains(p.Args, "n3") }).PID, syscall.SIGKILL)
	})
}

func TestClusterKilledMpirun(t *testing.T) {
	program := compile(t, "cluster.c")
	forEach(t, bothStarters, func(t *testing.T, l launcher) {
		c := l.cluster(t, rig.Config{Hosts: 3})
		hold(t, c.Hosts[0], 6, l.command(t, noSilenceLimit, program, "waiting")...)
		send(t, process(t, c.Hosts[0], func(p rig.Process) bool { return p.Args[0] == mpirun }).PID, syscall.SIGKILL)
		rig.Eventually(t, c.Idle)
	})
}

func TestClusterCutLink(t *testing.T) {
	injectFault(t, launchers, shortSilenceLimit, "waiting", "n3", rank("[45]"), func(_ *testing.T, c *rig.Cluster) { c.Hosts[2].Cut() })
}

// The launcher's own network stays whole, so only the ranks can notice.
func TestClusterCutDataLink(t *testing.T) {
	env := append([]string{"TUTTI_INTERFACES=data0", "FI_TCP_IFACE=data0"}, shortSilenceLimit...)
	for _, state := range []string{"busy", "waiting"} {
		t.Run(state, func(t *testing.T) {
			injectFault(t, launchers, env, state, "n3", rank("[45]"), func(_ *testing.T, c *rig.Cluster) { c.Hosts[2].Cut(rig.Data) })
		})
	}
}

func TestClusterFailedSSH(t *testing.T) {
	program := compile(t, "cluster.c")
	for name, fault := range map[string]struct {
		inject func(*rig.Host)
		cause  string
	}{
		"no sshd":     {stopSSH, "refused"},
		"no answer":   {func(h *rig.Host) { h.Cut() }, ""},
		"key refused": {func(h *rig.Host) { h.Output("sh", "-c", "mount --bind /dev/null key.pub") }, "Permission denied"},
		"no Tutti":    {func(h *rig.Host) { h.Output("mount", "-t", "tmpfs", "tmpfs", tree) }, "No such file"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := rig.New(t, rig.Config{Hosts: 3})
			fault.inject(c.Hosts[2])
			r := c.Hosts[0].Run(overSSH.command(t, shortSilenceLimit, program, "alltoall")...)
			endsNaming(t, c, r, "n3", rank("[45]"))
			if !strings.Contains(r.Stderr, fault.cause) {
				t.Errorf("want %q, got %v", fault.cause, r)
			}
		})
	}
}

// Under another launcher no code of Tutti's runs on that host, and the other ranks cannot tell
// it from a slow one. So srun has to be told to end the job. MPICH's mpiexec cannot be.
func TestClusterMissingProgram(t *testing.T) {
	const copied = "/run/program.out"
	program := compile(t, "cluster.c")
	forEach(t, allButHydra, func(t *testing.T, l launcher) {
		env := noSilenceLimit
		if l.name == underSrun.name {
			env = append(env, "SLURM_KILL_BAD_EXIT=1")
		}
		c := l.cluster(t, rig.Config{Hosts: 3})
		for _, h := range c.Hosts[:2] {
			h.Output("cp", program, copied)
		}
		r := c.Hosts[0].Run(l.command(t, env, copied, "alltoall")...)
		endsNaming(t, c, r, "n3", rank("[45]"))
		if !strings.Contains(r.Stderr, copied) {
			t.Errorf("the program is not named: %v", r)
		}
	})
}

func TestClusterComputingRankIsNotLost(t *testing.T) {
	const silence = 1
	program := compile(t, "cluster.c")
	for _, when := range []string{"before-init", "unconnected", "connected"} {
		t.Run(when, func(t *testing.T) {
			forEach(t, []launcher{overSSH, overFabric}, func(t *testing.T, l launcher) {
				n1 := l.cluster(t, rig.Config{Hosts: 3}).Hosts[0]
				ranOn(t, twoEach, n1.Run(l.command(t, []string{fmt.Sprint("TUTTI_SILENCE=", silence)}, program, "compute-"+when, fmt.Sprint(4*silence))...))
			})
		})
	}
}
