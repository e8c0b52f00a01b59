package endtoend

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tutti-mpi/tutti/internal/rig"
)

// Parts of the launcher's line for a death.
const goesOn, wasKilled = "; the job goes on", " (*) was killed by SIGKILL (killed)"

// endsAfterDeaths checks a job's status, which ranks have finished, and some of the launcher's lines, as hasLines takes them.
func endsAfterDeaths(t *testing.T, r result, source string, status int, ranks string, lines ...string) {
	t.Helper()
	var finished []string
	for line := range strings.Lines(r.stdout) {
		if rank, ok := strings.CutPrefix(line, "ok "); ok {
			finished = append(finished, strings.TrimSpace(rank))
		}
	}
	slices.Sort(finished)
	if r.status != status || strings.Join(finished, " ") != ranks {
		t.Errorf("want status %d, and ranks %q to finish; got %v", status, ranks, r)
	}
	hasLines(t, r, source, lines...)
}

// deathCase is a fault-tolerant job, by default of three ranks, and how it must end.
type deathCase struct {
	words  []string
	status int
	ranks  string
	lines  []string
}

func (c deathCase) check(t *testing.T, source string) {
	t.Helper()
	endsAfterDeaths(t, mpirunWith([]string{"--with-ft", "ulfm", "-n", "3"}, c.words...), source, c.status, c.ranks, c.lines...)
}

func TestLauncherAfterDeaths(t *testing.T) {
	program := compile(t, "ft_launcher.c")
	script := func(text string) []string { return []string{"sh", "-c", text, program} }
	profile := t.TempDir() + "/profile"
	tests := concurrentTests{t: t}
	defer tests.Wait()
	for name, c := range map[string]deathCase{
		"rank 0":             {[]string{program, "kill", "0"}, 0, "1 2", []string{"rank 0" + wasKilled + goesOn}},
		"exit":               {[]string{"--hangs", "off", program, "exit", "1"}, 0, "0 2", []string{"rank 1 (*) exited without calling MPI_Finalize" + goesOn}},
		"survivors' status":  {[]string{program, "status", "1"}, 7, "0 2", []string{"rank 1" + wasKilled + goesOn}},
		"no survivor":        {[]string{program, "kill", "-1"}, 137, "", []string{"no rank has survived"}},
		"abort":              {[]string{program, "abort", "1"}, 5, "", []string{"rank 1 (*) aborted the job with code 5"}},
		"abort of self":      {[]string{program, "abort-self", "1"}, 0, "0 2", []string{"rank 1 (*) exited with status 5" + goesOn}},
		"crash":              {[]string{compile(t, "ft_launcher.c", "-g"), "crash", "2"}, 0, "0 1", []string{"rank 2 (*) was killed by SIGSEGV *" + goesOn, "rank 2: SIGSEGV in * at @crash"}},
		"wrapper dies first": {script(`"$0" wrapper 1; true`), 0, "0 2", []string{"rank 1 (sh) ended without calling MPI_Finalize" + goesOn}},
		"wrapper lives on": { // until the survivors have finished
			script(`if "$0" kill 1; then touch ` + profile + `.done; else "$0" kill 1; until [ -e ` + profile + `.done ]; do sleep 0.01; done; exit 3; fi`),
			0, "0 2", []string{"rank 1 (sh) ended without calling MPI_Finalize" + goesOn},
		},
		"before MPI_Init":           {script(`[ $PMI_RANK = 1 ] && kill -9 $$; exec "$0" kill 0`), 137, "", []string{"rank 1" + wasKilled + "; a job cannot outlive a rank that has not finished MPI_Init"}},
		"spawn":                     {[]string{program, "spawn", "0"}, 0, "1 1 2", []string{"rank 0" + wasKilled + goesOn, "spawned job 1: rank 0" + wasKilled + goesOn}},
		"only spawned survivors":    {[]string{program, "spawn", "-1"}, 0, "1", []string{"rank 2" + wasKilled + "*"}},
		"finalize at a failed exit": {[]string{program, "atexit", "1"}, 0, "0 2", []string{"rank 1 (*) exited early with status 3, and was killed, *" + goesOn}},
		"profile":                   {[]string{"--profile", profile, "--trace", profile + ".json", program, "kill", "0"}, 0, "1 2", []string{"rank 0" + wasKilled + goesOn}},
		"stuck": {[]string{"--transports", "tcp", compile(t, "ft_launcher.c", "-g"), "stuck", "0"}, 1, "", []string{
			"the job is stuck, and was ended: *", "rank 0: dead", "rank 1: in MPIX_Comm_agree at @agree, waiting for rank 2 on *", "rank 2: in MPI_Recv at @receive, *",
		}},
		"mpirun lacks the setting": {[]string{"--with-ft", "no", "env", "TUTTI_FAULT_TOLERANCE=on", program, "kill", "0"}, 15, "", []string{"*its mpirun has not: give that --with-ft ulfm"}},
	} {
		tests.run(name, func(t *testing.T) {
			c.check(t, "ft_launcher.c")
			if name == "profile" && !strings.Contains(output(t, tree+"/bin/tutti", "report", profile), "MPI_Barrier") {
				t.Error("the profile lacks the survivors' calls")
			}
		})
	}
}

func TestClusterOutlivesAHost(t *testing.T) {
	program := compile(t, "ft_launcher.c")
	signal := func(sig syscall.Signal) func(*testing.T, *rig.Cluster) {
		return func(t *testing.T, c *rig.Cluster) { send(t, process(t, c.Hosts[1], isRank(2)).Parent, sig) }
	}
	const withoutN2, withoutN3 = "0 1 4 5", "0 1 2 3"
	tests := concurrentTests{t: t}
	defer tests.Wait()
	for name, c := range map[string]struct {
		launcher    launcher
		env         []string
		inject      func(*testing.T, *rig.Cluster)
		ranks, line string
	}{
		"killed agent": {
			inChain, append([]string{"TUTTI_PROFILE=" + t.TempDir() + "/profile"}, noSilenceLimit...), signal(syscall.SIGKILL),
			withoutN2, "lost host n2 (ranks 2-3): its agent was killed by SIGKILL *; the job goes on",
		},
		"killed task of srun": {inAllocation, noSilenceLimit, func(t *testing.T, c *rig.Cluster) {
			send(t, process(t, c.Hosts[1], func(p rig.Process) bool { return slices.Contains(p.Args, "--tutti-relay") }).PID, syscall.SIGKILL)
		}, withoutN2, "lost host n2 (ranks 2-3): *; the job goes on"},
		"SIGTERM to an agent": {overSSH, noSilenceLimit, signal(syscall.SIGTERM), withoutN2, "host n2 (ranks 2-3) got SIGTERM *"},
		"cut link": {
			inChain, shortSilenceLimit, func(_ *testing.T, c *rig.Cluster) { c.Hosts[1].Cut() },
			withoutN2, "lost host n2 (ranks 2-3): it has not answered for 2s; the job goes on",
		},
		"cut data link": {
			overSSH, append([]string{"TUTTI_INTERFACES=data0"}, shortSilenceLimit...), func(_ *testing.T, c *rig.Cluster) { c.Hosts[2].Cut(rig.Data) },
			withoutN3, "rank 4 on n3 (*) was killed, since rank * could not reach rank *; the job goes on",
		},
	} {
		tests.run(name, func(t *testing.T) {
			cluster := c.launcher.cluster(t, rig.Config{Hosts: 3, Data: true})
			job := cluster.Hosts[0].Start(c.launcher.command(t, c.env, "--with-ft", "ulfm", program, "host", "2")...)
			await(t, job, 6, func() int { return strings.Count(job.SoFar().Stdout, "ready\n") })
			c.inject(t, cluster)
			endsAfterDeaths(t, asResult(job.Wait(deadline)), "ft_launcher.c", 0, c.ranks, c.line)
			rig.Eventually(t, cluster.Idle)
		})
	}
}

// mpirun and the spawned job's launcher are on n1, which goes on reaching both hosts.
func TestClusterOutlivesACutBetweenWorlds(t *testing.T) {
	c := rig.New(t, rig.Config{Hosts: 3})
	words := overSSH.command(t, shortSilenceLimit, "--with-ft", "ulfm", "-n", "4", compile(t, "ft_launcher.c"), "cut", "0")
	job := c.Hosts[0].Start(words...)
	await(t, job, 6, func() int { return strings.Count(job.SoFar().Stdout, "ready\n") })
	c.Hosts[1].CutFrom(c.Hosts[2])
	endsAfterDeaths(t, asResult(job.Wait(deadline)), "ft_launcher.c", 0, "0 1 2 3", "rank * on n3: the connection to rank * of another job is cut, *")
	rig.Eventually(t, c.Idle)
}
