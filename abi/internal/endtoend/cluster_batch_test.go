package endtoend

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tutti-mpi/tutti/internal/rig"
)

// standIns returns a launcher for each batch system that the rig lacks. It has the system's variables, and a stand-in
// for its starter. mpirun's own ssh fails.
func standIns(t *testing.T) (all []launcher) {
	starters, err := filepath.Abs("testdata/starters")
	if err != nil {
		t.Fatal(err)
	}
	queues := writeFile(t, "pe_hostfile", "n1 2 a.q@n1 UNDEFINED\nn2 1 a.q@n2 UNDEFINED\nn3 2 a.q@n3 0,0:0,1\nn2 1 b.q@n2 UNDEFINED\n")
	nodes := writeFile(t, "nodes", strings.Join(blocks(3, 2), "\n"))
	for name, env := range map[string][]string{
		"LSF":        {"LSB_MCPU_HOSTS=n1 2 n2 2 n3 2 ", "LSF_BINDIR=" + starters},
		"GridEngine": {"PE_HOSTFILE=" + queues, "SGE_BINARY_PATH=" + starters},
		"PBS":        {"PBS_NODEFILE=" + nodes, "PBS_JOBCOOKIE=0123ABCD", "PATH=/usr/bin:/bin:" + starters},
	} {
		all = append(all, launcher{name, false, func(*testing.T) []string { return append(slices.Clip(env), mpirun, "--ssh", "false") }})
	}
	return all
}

func sortedLines(text string) string {
	return strings.Join(slices.Sorted(slices.Values(strings.Split(strings.TrimSpace(text), "\n"))), ", ")
}

func TestClusterBatchSystems(t *testing.T) {
	program, spawns := compile(t, "cluster.c"), compile(t, "spawns.c")
	forEach(t, append(standIns(t), inAllocation), func(t *testing.T, l launcher) {
		c := l.cluster(t, rig.Config{Hosts: 3})
		n1 := c.Hosts[0]
		job := hold(t, n1, 6, l.command(t, nil, program, "waiting")...)
		if at := n1.Listeners(); !l.slurm && len(at) != 2 {
			t.Errorf("want a port for each of 2 ranks, and none of mpirun's, got %v", at)
		}
		ranOn(t, twoEach, job.finish(t))

		ranOn(t, "n1 n2 n2 n3", n1.Run(l.command(t, nil, "-n", "1", spawns, "places", "4")...))
		if !l.slurm {
			r := n1.Run(l.command(t, []string{"CUDA_VISIBLE_DEVICES=own", "MINE=x"}, "-npernode", "1", "sh", "-c", "echo $CUDA_VISIBLE_DEVICES $MINE$TUTTI_INTERNAL_CALLBACK")...)
			if sortedLines(r.Stdout) != "of-n2 x, of-n3 x, own x" {
				t.Errorf("the ranks' variables: %v", r)
			}
		}

		job = hold(t, n1, 6, l.command(t, noSilenceLimit, program, "waiting")...)
		send(t, process(t, c.Hosts[1], func(p rig.Process) bool { return slices.Contains(p.Args, "--tutti-relay") }).PID, syscall.SIGKILL)
		endsNaming(t, c, job.Wait(deadline), "n2", rank("[23]"))

		c.Hosts[2].Output("mount", "-t", "tmpfs", "tmpfs", tree) // so that Tutti is missing there
		endsNaming(t, c, n1.Run(l.command(t, noSilenceLimit, program, "alltoall")...), "n3", rank("[45]"))
	})
}

func TestClusterCallbackNeedsTheSecret(t *testing.T) {
	c := rig.New(t, rig.Config{Hosts: 2})
	starter := writeFile(t, "blaunch", "#!/bin/sh\nexec ssh \"$2\" \"TUTTI_INTERNAL_CALLBACK=wrong; export TUTTI_INTERNAL_CALLBACK; $3\"\n")
	c.Hosts[0].Output("chmod", "+x", starter)
	r := c.Hosts[0].Run("LSB_MCPU_HOSTS=n2 1", "LSF_BINDIR="+filepath.Dir(starter), mpirun, "echo", "started")
	if r.Status <= 0 || r.Stdout != "" || !strings.Contains(r.Stderr, "does not belong to this job") {
		t.Error(r)
	}
}

func TestClusterSlurmStep(t *testing.T) {
	c := inAllocation.cluster(t, rig.Config{Hosts: 3})
	n1 := c.Hosts[0]
	// A rank's grandparent is the relay, which is Slurm's task.
	const show = `echo $SLURMD_NODENAME $SLURM_CPUS_PER_TASK $SLURM_PROCID$SLURM_STEP_NUM_TASKS$(cat) $(
		tr '\0' '\n' </proc/$(cut -d' ' -f4 /proc/$PPID/stat)/environ | grep -E '^SLURM_(STEP_ID|CPUS_ON_NODE|STEP_NUM_TASKS)=' | sort | cut -d= -f2)`
	batch := func(want, script string, options ...string) {
		t.Helper()
		log := writeFile(t, "log", "")
		n1.Output(slices.Concat([]string{"env", "MPIRUN=" + mpirun, "SHOW=" + show, "SLURM_LABELIO=1", "sbatch", "--output", log}, options,
			[]string{writeFile(t, "script", "#!/bin/sh\n"+script+"\necho z\n")})...)
		var got string
		rig.Eventually(t, func() error {
			got = n1.Output("cat", log)
			if !strings.HasSuffix(strings.TrimSpace(got), "z") {
				return fmt.Errorf("the batch job wrote %q", got)
			}
			return nil
		})
		if got = sortedLines(got); got != want+", z" {
			t.Errorf("%q:\n got %s\nwant %s, z", options, got, want)
		}
	}
	// Each line has the node, the CPUs per task, any input, and of the step its CPUs on the node, its number and its tasks.
	batch("n1 3 6 1 2, n1 3 in 6 0 3, n2 3 6 0 3, n3 3 6 0 3, n3 3 6 1 2",
		`echo in | "$MPIRUN" -npernode 1 sh -c "$SHOW"; "$MPIRUN" -host localhost:1,N3:1 sh -c "$SHOW"`, "-N3", "--ntasks-per-node=2", "-c3")
	batch("n1 2 2 0 3, n2 4 8 0 3, n2 4 8 0 3, n3 4 8 0 3, n3 4 8 0 3, n3 4 8 1 1",
		`"$MPIRUN" sh -c "$SHOW"; "$MPIRUN" -host n3:1 sh -c "$SHOW"`, "-wn1", "-n1", "-c2", ":", "-wn[2-3]", "--ntasks-per-node=2", "-c4")
	for options, want := range map[string]string{
		"--ntasks-per-node=2 --gpus-per-task=1": "0,1, 0,1, 0,1",
		"--gpus=12":                             "0,1,2,3, 0,1,2,3, 0,1,2,3",
	} {
		batch(want, `"$MPIRUN" -npernode 1 printenv CUDA_VISIBLE_DEVICES`, strings.Fields("-N3 "+options)...)
	}
	rig.Eventually(t, c.Idle)
}
