//go:build pmix && cgo

package bootstrap

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tutti-mpi/tutti/internal/rig"
)

const roleVariable = "TEST_PMIX_LAUNCHER"

// TestConformanceOfPMIx has real launchers start this test again, as each rank of a job on two hosts.
func TestConformanceOfPMIx(t *testing.T) {
	if launcher := os.Getenv(roleVariable); launcher != "" {
		checkPMIxRank(t, launcher == "srun")
		return
	}
	if testing.Short() {
		t.Skip("it starts a cluster")
	}
	c := rig.New(t, rig.Config{Hosts: 2})
	c.StartSlurm()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	rank := func(launcher string) []string {
		return []string{"env", roleVariable + "=" + launcher, self, "-test.run=^" + t.Name() + "$"}
	}
	on := func(host string) []string { return append([]string{"-n", "1", "-host", host}, rank("mpirun")...) }
	for name, command := range map[string][]string{
		"srun":   append([]string{"srun", "--mpi=pmix", "-N2", "-n3", "--distribution=cyclic"}, rank("srun")...),
		"mpirun": slices.Concat(rig.OpenMPI(t), on("n1:4"), []string{":"}, on("n2:4"), []string{":"}, on("n1:4")),
	} {
		if r := c.Hosts[0].Run(command...); r.Status != 0 || strings.Count(r.Stdout, "PASS") != 3 {
			t.Errorf("%s: %v", name, r)
		}
	}
}

func checkPMIxRank(t *testing.T, underSlurm bool) {
	l, err := Connect(os.Getenv)
	if err != nil {
		t.Fatal(err)
	}
	rank, _ := strconv.Atoi(os.Getenv("PMIX_RANK"))
	app, names := rank, checkNames
	if underSlurm {
		app, names = 0, checkNoNames
	}
	if l.Put(fmt.Sprint("key-", rank+1), "value") == nil {
		t.Error("it put another rank's key")
	}
	if err := cmp.Or(checkLayout(l, rank, app, []int32{0, 1, 0}), checkValues(l), names(l), leaveLate(l)); err != nil {
		t.Errorf("rank %d: %v", rank, err)
	}
}

// leaveLate has the last rank finalize with a get under way for rank 1, whose node has no ranks any more.
func leaveLate(l Launcher) error {
	if l.Rank() == 2 {
		time.Sleep(500 * time.Millisecond)
		go l.Get("key-1") //nolint:errcheck // it may never return
		time.Sleep(100 * time.Millisecond)
	}
	return l.Finalize()
}

func checkNoNames(l Launcher) error {
	if err := l.Publish("service", "port"); err == nil || !strings.Contains(err.Error(), "the names setting") {
		return fmt.Errorf("Publish gave %w", err)
	}
	return nil
}
