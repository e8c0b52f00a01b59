package endtoend

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tutti-mpi/tutti/internal/rig"
)

func TestPorts(t *testing.T) {
	program := compile(t, "ports.c")
	for _, flags := range [][]string{nil, {"--transports", "tcp"}, {"--check"}} {
		allFinish(4)(t, execute(deadline, onLoopback, slices.Concat([]string{mpirun, "-n", "4"}, flags, []string{program, "within"})...))
	}
	allFinish(2)(t, execute(deadline, nil, program, "join"))
}

func TestPortsBetweenJobs(t *testing.T) {
	program, tests := compile(t, "ports.c"), concurrentTests{t: t}
	defer tests.Wait()
	serve := func(t *testing.T, clients string) (server runningJob, folder string, call func(...string) result) {
		folder = t.TempDir() + "/names"
		server = startJob(t, "-n", "2", "--names", folder, "-x", onLoopback[0], program, "serve", clients)
		server.awaitText(t, "ready", func() {})
		return server, folder, func(command ...string) result {
			return execute(deadline, append([]string{"TUTTI_NAMES=" + folder}, onLoopback...), command...)
		}
	}
	tests.run("clients come and go", func(t *testing.T) {
		server, folder, call := serve(t, "4")
		time.Sleep(longerThanHangDetection) // it is not stuck
		allFinish(3)(t, call(mpirun, "-n", "3", program, "call", "2"))
		if r := call(program, "call", "1", "disconnected"); r.status != -1 || r.stderr != "" {
			t.Error(r)
		}
		time.Sleep(longerThanHangDetection) // nor does it mind that
		allFinish(1)(t, call(program, "call", "1"))
		r := server.wait()
		if left, err := os.ReadDir(folder); err != nil || len(left) > 0 || r.stderr != "ready\n" {
			t.Error(left, err, r)
		}
		allFinish(2)(t, r)
	})
	tests.run("a client dies", func(t *testing.T) {
		server, _, call := serve(t, "1")
		call(program, "call", "1", "connected")
		if r := server.wait(); r.status != 1 || !strings.Contains(r.stderr, "lost rank 0 of another job") {
			t.Error(r)
		}
	})
	tests.run("the settings differ", func(t *testing.T) {
		server, _, call := serve(t, "1")
		for _, r := range []result{call(mpirun, "-n", "1", "--check", program, "call", "1"), server.wait()} {
			if r.status == 0 || !strings.Contains(r.stderr, "the two sides differ in the tuning or check setting") {
				t.Error(r)
			}
		}
	})
}

func TestClusterPortsBetweenJobs(t *testing.T) {
	program, c, names := compile(t, "ports.c"), rig.New(t, rig.Config{Hosts: 3}), "TUTTI_NAMES="+t.TempDir()
	server := c.Hosts[0].Start(names, mpirun, "-host", "n1,n2", program, "serve", "2")
	await(t, server, 1, func() int { return strings.Count(server.SoFar().Stderr, "ready\n") })
	allFinish(3)(t, asResult(c.Hosts[2].Run(names, mpirun, "-host", "n2:1,n3:2", program, "call", "2")))
	allFinish(2)(t, asResult(server.Wait(deadline)))
	rig.Eventually(t, c.Idle)
}
