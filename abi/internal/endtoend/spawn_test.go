package endtoend

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tutti-mpi/tutti/internal/profile"
	"github.com/tutti-mpi/tutti/internal/rig"
)

// onLoopback keeps ports off the machine's other interfaces.
var onLoopback = []string{"TUTTI_INTERFACES=127.0.0.1"}

func TestSpawn(t *testing.T) {
	program := compile(t, "spawns.c")
	for _, c := range []struct {
		name     string
		ranks    int
		launcher []string
	}{
		{"mpirun", 2, []string{mpirun, "-n", "2"}},
		{"alone", 1, nil},
		{"tcp", 2, []string{mpirun, "-n", "2", "--transports", "tcp", "--direct-calls=off"}},
		{"tls", 1, []string{mpirun, "-n", "1", "--transports", "tcp", "--tls"}},
		{"check", 2, []string{mpirun, "-n", "2", "--check"}},
	} {
		for _, test := range []string{"generations", "connect_through_root", "failures", "names"} {
			t.Run(c.name+"/"+test, func(t *testing.T) {
				r := execute(deadline, onLoopback, slices.Concat(c.launcher, []string{program, test})...)
				allFinish(c.ranks)(t, r)
				if r.stderr != "" {
					t.Error(r)
				}
			})
		}
	}
	t.Run("pool", func(t *testing.T) { allFinish(1)(t, mpirunWith(nil, "-n", "1", program, "pool", "40")) })
	t.Run("mpiexec", func(t *testing.T) {
		for _, test := range []string{"generations", "names"} {
			allFinish(2)(t, isolated(t, nil, testTool(t, "conda/bin/mpiexec.hydra"), "-hosts", "localhost", "-n", "2", program, test))
		}
	})
}

func TestSpawnCutsNoFlagShort(t *testing.T) {
	r := mpirunWith(nil, "-n", "1", "--ssh-args", strings.Repeat("-v ", 400), compile(t, "spawns.c"), "pool", "1")
	if r.status <= 0 || !strings.Contains(r.stderr, "give them as TUTTI_ variables") {
		t.Error(r)
	}
}

func TestSpawnFromFortran(t *testing.T) {
	need(t, "gfortran")
	program := t.TempDir() + "/program"
	output(t, tree+"/bin/mpifort", "-o", program, "testdata/fortran/spawns.f90")
	allFinish(2)(t, execute(deadline, onLoopback, mpirun, "-n", "2", program))
}

func TestSpawnFutures(t *testing.T) {
	python := testTool(t, "conda/bin/python")
	for _, python := range []string{python, testTool(t, "openmpi5/bin/python")} {
		allFinish(1)(t, isolated(t, nil, mpirun, "-n", "1", "-usize", "3", python, "testdata/uses_futures.py"))
		allFinish(1)(t, isolated(t, []string{"LD_AUDIT=" + tree + "/lib/tutti/swap.so", "TUTTI_UNIVERSE_SIZE=2"}, python, "testdata/uses_futures.py"))
	}

	// Without the module the program loads MPICH, which runs the first mpiexec on PATH.
	r := isolated(t, []string{"PATH=" + tree + "/bin:" + os.Getenv("PATH")}, python, "-c", "from mpi4py import MPI; MPI.COMM_SELF.Spawn('true')")
	if !strings.Contains(fmt.Sprint(r.err), "terminated") || !strings.Contains(r.stderr, "export LD_AUDIT=") {
		t.Errorf("a spawn under MPICH: %v", r)
	}
}

func TestSpawnProfiled(t *testing.T) {
	folder := t.TempDir()
	allFinish(2)(t, mpirunWith(nil, "-n", "2", "--profile", folder+"/profile", "--trace", folder+"/trace", compile(t, "spawns.c"), "generations"))
	p, err := profile.Read(folder+"/profile", 1<<30)
	if err != nil || len(p.Ranks) != 2 || !slices.ContainsFunc(p.Sites, func(s profile.Site) bool { return s.Call == "MPI_Comm_spawn_multiple" }) {
		t.Errorf("%+v, %v", p, err)
	}
}

// running returns the processes that have a word in their environment.
func running(word string) (pids []string) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if env, _ := os.ReadFile("/proc/" + entry.Name() + "/environ"); strings.Contains(string(env), word) {
			pids = append(pids, entry.Name())
		}
	}
	return pids
}

func TestSpawnEndings(t *testing.T) {
	program, tests := compile(t, "spawns.c"), concurrentTests{t: t}
	defer tests.Wait()
	for _, c := range []struct {
		ending        string
		status, alone int
		lines         []string
	}{
		{"killed", 137, 137, []string{"spawned job 1: rank 1 (*) was killed by SIGKILL*"}},
		{"aborts", 7, 7, []string{"spawned job 1: rank 1 (*) aborted the job with code 7"}},
		{"orphaned", 137, -1, nil},
		{"finalizes", 1, 1, []string{"rank 0* of another job*"}}, // from the rank, unless the hang report is quicker
		{"outlives", 6, 0, []string{"spawned job 1: rank 1 (*) exited with status 6"}},
		{"slow", 0, 0, nil},
	} {
		for name, launcher := range map[string][]string{"mpirun": {mpirun, "-n", "1", "-x", "AFTER_PARENT=1", "--tag-output"}, "alone": nil} {
			tests.run(c.ending+"/"+name, func(t *testing.T) {
				mark, want := "MARK="+t.TempDir(), c.status
				if launcher == nil {
					want = c.alone
				}
				r := execute(deadline, []string{mark}, slices.Concat(launcher, []string{program, "ending", c.ending})...)
				if r.status != want || strings.Contains(r.stderr, "stuck") && c.ending != "finalizes" || c.ending == "outlives" && strings.Count(r.stdout, "is done\n") != 3 {
					t.Error(r)
				}
				if launcher != nil && c.ending == "outlives" && !strings.Contains(r.stdout, "\n[1.1] child 1 is done\n") {
					t.Error(r)
				}
				r.stderr = strings.ReplaceAll(r.stderr, "[0] ", "")
				hasLines(t, r, "spawns.c", c.lines...)
				rig.Eventually(t, func() error {
					if left := running(mark); left != nil {
						return fmt.Errorf("processes %v are left", left)
					}
					return nil
				})
			})
		}
	}
	tests.run("signal", func(t *testing.T) {
		job := startJob(t, "-n", "1", program, "ending", "signal")
		job.awaitText(t, "ready", func() {})
		send(t, job.Process.Pid, syscall.SIGUSR1)
		allFinish(1)(t, job.wait())
	})
}

func TestClusterSpawn(t *testing.T) {
	program, c := compile(t, "spawns.c"), rig.New(t, rig.Config{Hosts: 3})
	for want, words := range map[string][]string{
		"n1 n2 n2 n3": {mpirun, "-host", "n1:2,n2:2,n3:2", "-n", "1", program, "places", "4"},
		"n2 n3 n3":    {mpirun, "-host", "n1:2,n2:2,n3:2", "-n", "3", program, "places", "3"},
		"n1 n1 n2 n3": {mpirun, "-host", "n1:2,n2:2,n3:2", "--tls", program, "places", "4"},
		"n3 n1":       {"TUTTI_UNIVERSE_SIZE=6", program, "places", "2", "n3,n1"},
	} {
		r := c.Hosts[0].Run(words...)
		ranOn(t, want, r)
		if strings.Count(r.Stdout, "in a universe of 6\n") != len(strings.Fields(want)) {
			t.Error(r)
		}
	}
	for _, test := range []string{"generations", "names"} {
		allFinish(2)(t, asResult(c.Hosts[0].Run(mpirun, "-host", "n2:1,n3:2,n1:1", "-n", "2", program, test)))
	}
	allFinish(3)(t, asResult(c.Hosts[0].Run(overFabric.command(t, nil, "-n", "3", program, "connect_through_root")...)))
	r := asResult(c.Hosts[0].Run(mpirun, "-host", "n2:1,n3:1,n1:1", "-n", "1", program, "ending", "killed"))
	hasLines(t, r, "spawns.c", "spawned job 1: rank 1 on n1 (*) was killed by SIGKILL*")
	if r.status != 137 {
		t.Error(r)
	}
	rig.Eventually(t, c.Idle)
}
