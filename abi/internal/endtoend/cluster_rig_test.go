package endtoend

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tutti-mpi/tutti/internal/rig"
)

// A launcher is a way to start two ranks on each of n1, n2 and n3, in that order.
type launcher struct {
	name  string
	slurm bool
	words func(t *testing.T) []string
}

// libfabric's tcp provider needs no hardware, so it has to be asked for.
const softFabric = "FI_PROVIDER=tcp;ofi_rxm"

var (
	overSSH    = launcher{"ssh", false, func(*testing.T) []string { return []string{mpirun, "-host", "n1:2,n2:2,n3:2"} }}
	inChain    = launcher{"chain", false, func(t *testing.T) []string { return append(overSSH.words(t), "--fan-out", "1") }} // n2 starts n3
	overFabric = launcher{"ofi", false, func(t *testing.T) []string {
		if !strings.Contains(output(t, "/sbin/ldconfig", "--print-cache"), "libfabric.so.1") {
			missing(t, "libfabric is not installed")
		}
		return []string{softFabric, mpirun, "--mca", "btl", "self,sm,ofi", "-host", "n1:2,n2:2,n3:2"}
	}}
	inAllocation = launcher{"salloc", true, func(*testing.T) []string {
		return []string{"salloc", "--quiet", "--nodelist=n[1-3]", "--ntasks-per-node=2", mpirun}
	}}
	underSrun = launcher{"srun", true, func(*testing.T) []string {
		return []string{"srun", "--mpi=pmi2", "--nodelist=n[1-3]", "--ntasks=6", "--ntasks-per-node=2"}
	}}
	underHydra = launcher{"mpiexec", false, func(t *testing.T) []string {
		// Without this, mpiexec leaves behind its ssh to a host that was cut off.
		const keepAlive = "HYDRA_LAUNCHER_EXTRA_ARGS=-oServerAliveInterval=2"
		return []string{keepAlive, testTool(t, "conda/bin/mpiexec.hydra"), "-hosts", "n1:2,n2:2,n3:2", "-n", "6"}
	}}
	allButHydra = []launcher{overSSH, inChain, overFabric, inAllocation, underSrun}
	launchers   = append(allButHydra, underHydra)
)

// twoEach is where a launcher's ranks run.
const twoEach = "n1 n1 n2 n2 n3 n3"

// cluster starts a cluster on which the launcher works.
func (l launcher) cluster(t *testing.T, config rig.Config) *rig.Cluster {
	c := rig.New(t, config)
	if l.slurm {
		c.StartSlurm()
	}
	return c
}

// command returns the words that run a program with some variables.
func (l launcher) command(t *testing.T, env []string, program ...string) []string {
	return slices.Concat(env, l.words(t), program)
}

// forEach runs a test for each launcher, side by side.
func forEach(t *testing.T, launchers []launcher, test func(*testing.T, launcher)) {
	for _, l := range launchers {
		t.Run(l.name, func(t *testing.T) {
			t.Parallel()
			test(t, l)
		})
	}
}

func asResult(r rig.Result) result {
	return result{status: r.Status, stdout: r.Stdout, stderr: r.Stderr}
}

// places checks that cluster.c succeeded, and returns each rank's host.
func places(t *testing.T, r rig.Result) []string {
	t.Helper()
	hosts := make([]string, strings.Count(r.Stdout, " ran on "))
	for line := range strings.Lines(r.Stdout) {
		var rank int
		var host string
		if _, err := fmt.Sscanf(line, "rank %d ran on %s", &rank, &host); err == nil && rank < len(hosts) {
			hosts[rank] = host
		}
	}
	if r.Status != 0 || len(hosts) == 0 || slices.Contains(hosts, "") {
		t.Fatal(r)
	}
	return hosts
}

func ranOn(t *testing.T, want string, r rig.Result) {
	t.Helper()
	if got := strings.Join(places(t, r), " "); got != want {
		t.Errorf("the ranks ran on %s, want %s", got, want)
	}
}

// A gate is a locked file. Ranks wait until the test unlocks it.
type gate struct{ *os.File }

func newGate(t testing.TB) gate {
	file, err := os.CreateTemp(t.TempDir(), "gate")
	if err == nil {
		t.Cleanup(func() { file.Close() })
		err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
	}
	if err != nil {
		t.Fatal(err)
	}
	return gate{file}
}

func (g gate) open(t testing.TB) {
	if err := syscall.Flock(int(g.Fd()), syscall.LOCK_UN); err != nil {
		t.Fatal(err)
	}
}

// await waits until count, which a running job raises, has reached want.
func await(t testing.TB, job *rig.Command, want int, count func() int) {
	t.Helper()
	rig.Eventually(t, func() error {
		ended := job.Ended()
		if got := count(); got >= want {
			return nil
		} else if ended {
			t.Fatalf("the job ended with %d of %d ranks ready: %v", got, want, job.SoFar())
		}
		return fmt.Errorf("not all of %d ranks got ready: %v", want, job.SoFar())
	})
}

// A heldJob is cluster.c, busy or waiting, with all its connections made.
type heldJob struct {
	*rig.Command
	gate gate
}

// hold starts a heldJob from a command that ends in "busy" or "waiting".
func hold(t *testing.T, from *rig.Host, ranks int, command ...string) heldJob {
	t.Helper()
	g := newGate(t)
	job := from.Start(append(command, g.Name())...)
	await(t, job, ranks, func() int { return strings.Count(job.SoFar().Stdout, "ready\n") })
	return heldJob{job, g}
}

func (j heldJob) finish(t *testing.T) rig.Result {
	j.gate.open(t)
	return j.Wait(deadline)
}

// process returns the first process on a host that matches.
func process(t *testing.T, h *rig.Host, matches func(rig.Process) bool) rig.Process {
	t.Helper()
	all := h.Processes()
	i := slices.IndexFunc(all, matches)
	if i < 0 {
		t.Fatalf("the process is not among those of %s: %v", h.Name, all)
	}
	return all[i]
}

func isRank(rank int) func(rig.Process) bool {
	return func(p rig.Process) bool {
		return strings.HasSuffix(p.Args[0], ".out") && slices.Contains(p.Env, fmt.Sprint("PMI_RANK=", rank))
	}
}

func isSSH(p rig.Process) bool { return p.Args[0] == "ssh" || strings.HasSuffix(p.Args[0], "/ssh") }

func send(t *testing.T, pid int, signal syscall.Signal) {
	t.Helper()
	if err := syscall.Kill(pid, signal); err != nil {
		t.Fatal(err)
	}
}
