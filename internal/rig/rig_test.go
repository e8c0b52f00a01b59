package rig

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
)

// reaches reports whether sshd answers at an address. If it does not, nothing else may.
func reaches(t *testing.T, from *Host, to netip.Addr) bool {
	r := from.Run("timeout", "0.5", "bash", "-c", `: </dev/tcp/$0/22`, to.String())
	if r.Status != 0 && r.Status != 124 {
		t.Errorf("%v is not silent: %v", to, r)
	}
	return r.Status == 0
}

func TestHostsAreApart(t *testing.T) {
	var first int
	t.Run("running", func(t *testing.T) {
		c := New(t, Config{Hosts: 3})
		n1, n2 := c.Hosts[0], c.Hosts[1]
		first = n2.init
		if r := n1.Run("ssh", "n2", "touch /dev/shm/x; hostname; ssh n3.rig.test 'hostname; ls /dev/shm'; exit 3"); r != (Result{3, "n2\nn3\n", ""}) {
			t.Error(r)
		}
		Eventually(t, c.Idle)
		n1.Output("ssh", "n2", "sleep 999 >/dev/null 2>&1 &")
		Eventually(t, func() error {
			if left := n2.Processes(); len(left) != 1 || !slices.Equal(left[0].Args, []string{"sleep", "999"}) || c.Idle() == nil {
				return fmt.Errorf("n2 runs %v", left)
			}
			return nil
		})
	})
	if _, err := os.Stat(fmt.Sprint("/proc/", first)); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a host outlives its test: %v", err)
	}
}

func TestNetworks(t *testing.T) {
	c := New(t, Config{Hosts: 2, Data: true, Decoys: true})
	n1, n2 := c.Hosts[0], c.Hosts[1]
	before := c.Sent(Data)
	packets := n2.Capture(func() { n1.Output("ssh", n2.Addresses(Data)[1].String(), "true") })
	if !bytes.Contains(packets, []byte("SSH-2.0")) || c.Sent(Data) < before+1000 {
		t.Errorf("a login made %d bytes of packets, and %d were counted", len(packets), c.Sent(Data)-before)
	}
	n2.Cut(Data)
	for n, want := range map[Network]bool{Main: true, Data: false, Lossy: false} {
		for _, a := range n2.Addresses(n) {
			if reaches(t, n1, a) != want {
				t.Errorf("%v on %s: want an answer: %v", a, n, want)
			}
		}
	}
	if got := n1.Output("ssh", Docker, "hostname"); got != "n1\n" {
		t.Errorf("docker0 leads to %s", got)
	}
}

func TestSlurm(t *testing.T) {
	c := New(t, Config{Hosts: 3})
	c.StartSlurm()
	got := strings.Fields(c.Hosts[0].Output("srun", "--mpi=pmi2", "-N", "3", "-n", "3", "hostname"))
	slices.Sort(got)
	if !slices.Equal(got, []string{"n1", "n2", "n3"}) {
		t.Error(got)
	}
	Eventually(t, c.Idle)
}
