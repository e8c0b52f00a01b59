package endtoend

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tutti-mpi/tutti/internal/rig"
)

// saved checks that all the ranks of checkpoint.c finished, and that the job ended with the signal's status.
func saved(t *testing.T, r result, ranks int, sig syscall.Signal) {
	t.Helper()
	if sig != syscall.SIGUSR1 {
		r.status -= 128 + int(sig)
	}
	allFinish(ranks)(t, r)
}

func (j runningJob) awaitReady(t *testing.T, ranks int) {
	t.Helper()
	j.awaitText(t, strings.Repeat("ready\n", ranks), func() {})
}

func TestCheckpoints(t *testing.T) {
	program, python, all := compile(t, "checkpoint.c"), testTool(t, "conda/bin/python"), concurrentTests{t: t}
	defer all.Wait()
	toMpirun := func(t *testing.T, j runningJob, sig syscall.Signal) { send(t, j.Process.Pid, sig) }
	toGroup := func(t *testing.T, j runningJob, sig syscall.Signal) { send(t, -j.Process.Pid, sig) }
	toAll := func(t *testing.T, j runningJob, sig syscall.Signal) {
		for _, name := range running(j.mark()) {
			pid, _ := strconv.Atoi(name)
			send(t, pid, sig)
		}
	}
	shell := func(script string) []string { return []string{"sh", "-c", script, program} }
	for name, c := range map[string]struct {
		command []string
		send    func(*testing.T, runningJob, syscall.Signal)
		signal  syscall.Signal
	}{
		"SIGTERM":              {[]string{program, "plain"}, toMpirun, syscall.SIGTERM},
		"SIGHUP":               {[]string{program, "plain"}, toMpirun, syscall.SIGHUP},
		"one handler":          {[]string{program, "one_handler"}, toMpirun, syscall.SIGTERM},
		"early exit":           {[]string{program, "early_exit"}, toMpirun, syscall.SIGTERM},
		"early exit, TCP":      {slices.Concat(overTCP, []string{program, "early_exit"}), toMpirun, syscall.SIGTERM},
		"group":                {[]string{program, "plain"}, toGroup, syscall.SIGTERM},
		"wrapper":              {shell(`"$0" plain; echo too far`), toMpirun, syscall.SIGTERM},
		"wrapper, group":       {shell(`"$0" plain; echo too far`), toGroup, syscall.SIGTERM},
		"wrapper, everything":  {shell(`"$0" plain; echo too far`), toAll, syscall.SIGTERM},
		"pipeline":             {shell(`"$0" plain | cat`), toMpirun, syscall.SIGTERM},
		"process substitution": {[]string{"bash", "-c", `exec "$0" plain > >(cat | cat)`, program}, toMpirun, syscall.SIGTERM},
		"forwarding wrapper":   {[]string{"timeout", "100", program, "plain"}, toMpirun, syscall.SIGTERM},
		"own group":            {[]string{"timeout", "100", program, "plain"}, toGroup, syscall.SIGINT},
		"wrapper with a trap":  {shell(`f=$(mktemp); trap 'cat $f; rm $f' TERM; "$0" plain >$f`), toMpirun, syscall.SIGTERM},
		"Python wrapper":       {[]string{python, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])", program, "plain"}, toMpirun, syscall.SIGINT},
		"SIGUSR1, wrapper":     {shell(`"$0" plain; true`), toMpirun, syscall.SIGUSR1},
		"SIGUSR1 to the group": {[]string{program, "plain"}, toGroup, syscall.SIGUSR1},
	} {
		all.run(name, func(t *testing.T) {
			job := startJob(t, append([]string{"-n", "2"}, c.command...)...)
			job.awaitReady(t, 2)
			c.send(t, job, c.signal)
			saved(t, job.wait(), 2, c.signal)
		})
	}
	for name, send := range map[string]func(*testing.T, runningJob, syscall.Signal){"spawned": toMpirun, "spawned, group": toGroup} {
		all.run(name, func(t *testing.T) {
			job := startJob(t, "-n", "1", program, "spawn")
			job.awaitReady(t, 3)
			send(t, job, syscall.SIGTERM)
			saved(t, job.wait(), 3, syscall.SIGTERM)
		})
	}
	all.run("exit in the handler", func(t *testing.T) {
		job := startJob(t, "-n", "2", "--hangs=report", program, "exit_in_handler")
		job.awaitText(t, "in MPI_Mprobe", func() {})
		toMpirun(t, job, syscall.SIGTERM)
		saved(t, job.wait(), 2, syscall.SIGTERM)
	})
	all.run("a wrapper's background command is not waited for", func(t *testing.T) {
		job := startJob(t, "-n", "2", "--grace", "1h", "sh", "-c", `sleep 300 & "$0" plain`, program)
		job.awaitReady(t, 2)
		toGroup(t, job, syscall.SIGINT)
		saved(t, job.wait(), 2, syscall.SIGINT)
	})
	all.run("stuck", func(t *testing.T) {
		job := startJob(t, "-n", "2", "--grace", "1h", "sh", "-c", `"$0" stuck; true`, program)
		job.awaitReady(t, 2)
		toMpirun(t, job, syscall.SIGTERM)
		hasLines(t, job.wait(), "checkpoint.c", "the ranks that were left were stuck, and were ended: *")
	})
}

func TestClusterCheckpoints(t *testing.T) {
	program, all := compile(t, "checkpoint.c"), concurrentTests{t: t}
	defer all.Wait()
	isMpirun := func(p rig.Process) bool { return p.Args[0] == mpirun }
	spawning := launcher{"spawning", true, func(t *testing.T) []string { return append(inAllocation.words(t), "-n", "4") }}
	for name, c := range map[string]struct {
		launcher launcher
		how      string
		targets  func(rig.Process) bool
	}{
		"one handler": {overSSH, "one_handler", isMpirun},
		"spawned":     {spawning, "spawn", isMpirun},
		"early exit":  {inAllocation, "early_exit", isMpirun},
		"everything": {inChain, "plain", func(p rig.Process) bool {
			return slices.Contains([]string{mpirun, tree + "/bin/tutti", "tutti-agent", "signal-monitor", program}, p.Args[0]) || isSSH(p)
		}},
	} {
		all.run(name, func(t *testing.T) {
			cluster := c.launcher.cluster(t, rig.Config{Hosts: 3})
			job := cluster.Hosts[0].Start(c.launcher.command(t, nil, program, c.how)...)
			await(t, job, 6, func() int { return strings.Count(job.SoFar().Stderr, "ready\n") })
			var targets []rig.Process
			for _, h := range cluster.Hosts {
				targets = append(targets, h.Processes()...)
			}
			for _, p := range targets {
				if c.targets(p) {
					send(t, p.PID, syscall.SIGTERM)
				}
			}
			saved(t, asResult(job.Wait(deadline)), 6, syscall.SIGTERM)
			rig.Eventually(t, cluster.Idle)
		})
	}
}

// Slurm signals every process of a job that it ends, srun among them.
func TestClusterCheckpointOnScancel(t *testing.T) {
	program, log := compile(t, "checkpoint.c"), t.TempDir()+"/log"
	cluster := inAllocation.cluster(t, rig.Config{Hosts: 3})
	n1 := cluster.Hosts[0]
	id := n1.Output("sbatch", "--parsable", "--nodelist=n[1-3]", "--ntasks-per-node=2", "--output", log, "--wrap", fmt.Sprintf("%q %q plain", mpirun, program))
	awaitAll := func(text string) {
		rig.Eventually(t, func() error {
			if said, _ := os.ReadFile(log); strings.Count(string(said), text) != 6 {
				return fmt.Errorf("not every rank has said %q: %s", text, said)
			}
			return nil
		})
	}
	awaitAll("ready\n")
	n1.Output("scancel", strings.TrimSpace(id))
	for _, p := range n1.Processes() { // the rig's Slurm spares these, unlike one that tracks processes by cgroup
		if filepath.Base(p.Args[0]) == "srun" {
			_ = syscall.Kill(p.PID, syscall.SIGTERM) // it may just have exited
		}
	}
	awaitAll("ok ")
}
