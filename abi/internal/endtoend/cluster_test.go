package endtoend

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tutti-mpi/tutti/internal/rig"
)

func TestClusterSuites(t *testing.T) {
	for _, s := range suites {
		compile(t, s.source) // now, since concurrent tests must not compile the same file
	}
	runAll := func(t *testing.T, ranks int, words ...string) {
		t.Parallel()
		c := rig.New(t, rig.Config{Hosts: 3})
		for _, s := range suites {
			t.Run(s.source, func(t *testing.T) {
				allFinish(ranks)(t, asResult(c.Hosts[0].Run(append(words, compile(t, s.source))...)))
			})
		}
		rig.Eventually(t, c.Idle)
	}
	t.Run("one each", func(t *testing.T) { runAll(t, 3, mpirun, "-host", "n1,n2,n3", "-n", "3") })
	t.Run("uneven", func(t *testing.T) { runAll(t, 7, mpirun, "--direct-calls=off", "-host", "n2:4,n1:1,n3:2") })
	t.Run("round robin along a chain", func(t *testing.T) { runAll(t, 5, inChain.command(t, nil, "--map-by", "node", "-n", "5")...) })
	t.Run("ofi", func(t *testing.T) { runAll(t, 6, overFabric.words(t)...) })
}

func TestClusterGoProgram(t *testing.T) {
	const source = "../../../examples/pi"
	pure, tagged := build(t, source), filepath.Join(scratch, "pi-tagged")
	if r := execute(10*time.Minute, []string{"CGO_ENABLED=1"}, "go", "build", "-tags=ofi,pmix", "-o", tagged, source); r.status != 0 {
		t.Fatal(r)
	}
	forEach(t, slices.Concat(launchers, pmixLaunchers), func(t *testing.T, l launcher) {
		program := pure
		if slices.Contains([]string{overFabric.name, underSrunPMIx.name, underOpenMPI.name}, l.name) {
			program = tagged
		}
		if got := l.cluster(t, rig.Config{Hosts: 3}).Hosts[0].Output(l.command(t, nil, program)...); !strings.Contains(got, "pi is about 3.1415926536, by 6 ranks") {
			t.Errorf("it printed %q", got)
		}
	})
}

// The ranks of each host trade 48 MB in all, which must not pass through its network stack unless TCP is forced.
func TestClusterSharesMemoryWithinHosts(t *testing.T) {
	const bytes = 8_000_000
	program := compile(t, "cluster.c")
	forEach(t, slices.Concat(launchers, pmixLaunchers), func(t *testing.T, l launcher) {
		c := l.cluster(t, rig.Config{Hosts: 3})
		ranOn(t, twoEach, c.Hosts[0].Run(l.command(t, nil, program, "neighbours", strconv.Itoa(bytes))...))
		if sent := c.Sent(rig.Loopback) + c.Sent(rig.Main); sent > bytes {
			t.Errorf("%d bytes went over the network", sent)
		}
		rig.Eventually(t, c.Idle)
	})
	t.Run("forced TCP", func(t *testing.T) {
		c := rig.New(t, rig.Config{Hosts: 3})
		ranOn(t, twoEach, c.Hosts[0].Run(overSSH.command(t, nil, "--mca", "btl", "self,tcp", program, "neighbours", strconv.Itoa(bytes))...))
		if sent := c.Sent(rig.Loopback); sent < 6*bytes {
			t.Errorf("only %d bytes went over TCP", sent)
		}
	})
}

// blocks returns the names of the first hosts, each so many times.
func blocks(hosts, each int) (names []string) {
	for i := range hosts * each {
		names = append(names, "n"+strconv.Itoa(i/each+1))
	}
	return names
}

func TestClusterUsualCommands(t *testing.T) {
	c := rig.New(t, rig.Config{Hosts: 8})
	c.StartSlurm()
	folder := filepath.Dir(writeFile(t, "hosts", strings.Join(blocks(8, 1), "\n")))
	if err := os.Symlink(compile(t, "cluster.c"), folder+"/app"); err != nil {
		t.Fatal(err)
	}
	run := func(line string) []string {
		return places(t, c.Hosts[0].Run("-C", folder, "PATH="+tree+"/bin:/usr/bin:/bin", "sh", "-c", line+" alltoall"))
	}
	if got := run("mpirun --machinefile hosts -npernode 4 --mca btl self,sm,tcp ./app"); !slices.Equal(got, blocks(8, 4)) {
		t.Errorf("with -npernode the ranks ran on %v", got)
	}
	if got := run("mpirun -np 32 -host n1,n2,n3,n4 ./app"); !slices.Equal(slices.Sorted(slices.Values(got)), blocks(4, 8)) {
		t.Errorf("with -host the ranks ran on %v", got)
	}
	if got := run("srun --mpi=pmi2 -n 32 ./app"); len(got) != 32 || got[0] == got[31] {
		t.Errorf("under srun the ranks ran on %v", got)
	}
}

func TestClusterSourcesOfHosts(t *testing.T) {
	program, file := compile(t, "cluster.c"), writeFile(t, "hosts", "n3.rig.test\nroot@n2\nN3.rig.test\n")
	n1 := rig.New(t, rig.Config{Hosts: 3}).Hosts[0]
	for _, variable := range []string{"PBS_NODEFILE", "OMPI_MCA_orte_default_hostfile", "HYDRA_HOST_FILE"} {
		t.Run(variable, func(t *testing.T) {
			ranOn(t, "n3 n3 n2", n1.Run(variable+"="+file, mpirun, "-n", "3", program, "alltoall"))
		})
	}
	ranOn(t, "n2 n2 n3", n1.Run(mpirun, "-host", "[fd77:2::2]:2,10.77.2.3:1", program, "alltoall"))
}

func TestClusterUnderSlurm(t *testing.T) {
	program := compile(t, "cluster.c")
	c := underSrun.cluster(t, rig.Config{Hosts: 3})
	n1 := c.Hosts[0]
	for _, h := range c.Hosts {
		stopSSH(h) // within an allocation, mpirun must do without
	}
	ranOn(t, "n1 n2 n3 n1 n2 n3", n1.Run("srun", "--mpi=pmi2", "-N", "3", "--ntasks-per-node=2", "--distribution=cyclic", program, "alltoall"))
	for family, environment := range map[string]string{"MPICH": "conda", "Open MPI": "openmpi5"} {
		t.Run("a program for "+family, func(t *testing.T) {
			r := n1.Run("LD_AUDIT="+tree+"/lib/tutti/swap.so", "srun", "--mpi=pmi2", "-N", "2", testTool(t, environment+"/bin/python"), "-c",
				"from mpi4py import MPI; print(MPI.Get_library_version()[:5], MPI.COMM_WORLD.allreduce(1))")
			if r.Stdout != "Tutti 2\nTutti 2\n" {
				t.Error(r)
			}
		})
	}
	ranOn(t, "n2 n2 n3", n1.Run("salloc", "--nodelist=n[2-3]", "-n", "3", mpirun, program, "alltoall"))

	log := writeFile(t, "log", "")
	n1.Output("sbatch", "--output", log, "-N", "3", "--ntasks-per-node=2", writeFile(t, "script", "#!/bin/sh\n\"$@\" && echo done\n"), mpirun, program, "alltoall")
	var r rig.Result
	rig.Eventually(t, func() error { // sbatch --wait looks too seldom
		r = n1.Run("cat", log)
		if !strings.HasSuffix(r.Stdout, "done\n") {
			return fmt.Errorf("the batch job wrote %q", r.Stdout)
		}
		return nil
	})
	ranOn(t, twoEach, r)

	r = n1.Run("srun", "-n", "4", program, "alltoall")
	if r.Status <= 0 || r.Stdout != "" || !strings.Contains(r.Stderr, "srun --mpi=pmi2") {
		t.Errorf("plain srun: %v", r)
	}
	rig.Eventually(t, c.Idle)
}

func stopSSH(h *rig.Host) { h.Output("sh", "-c", `kill -KILL "$(cat /run/sshd.pid)"`) }

func TestClusterTree(t *testing.T) {
	const hosts = 12
	c := rig.New(t, rig.Config{Hosts: hosts})
	all := blocks(hosts, 1)
	job := hold(t, c.Hosts[0], hosts, mpirun, "--fan-out", "2", "-host", strings.Join(all, ","), "-npernode", "1", compile(t, "cluster.c"), "waiting")
	if !slices.ContainsFunc(c.Hosts[1:], func(h *rig.Host) bool { return slices.ContainsFunc(h.Processes(), isSSH) }) {
		t.Error("mpirun logged in to every host itself")
	}
	ranOn(t, strings.Join(all, " "), job.finish(t))
	rig.Eventually(t, c.Idle)
}
