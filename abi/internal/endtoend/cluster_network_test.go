package endtoend

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tutti-mpi/tutti/internal/rig"
	"github.com/tutti-mpi/tutti/internal/secure"
)

func TestClusterIPv6Only(t *testing.T) {
	program := compile(t, "cluster.c")
	forEach(t, []launcher{overSSH, overFabric}, func(t *testing.T, l launcher) {
		ranOn(t, twoEach, l.cluster(t, rig.Config{Hosts: 3, IPv6Only: true}).Hosts[0].Run(l.command(t, nil, program, "alltoall")...))
	})
}

func TestClusterFindsAPath(t *testing.T) {
	program := compile(t, "cluster.c")
	forEach(t, []launcher{overSSH, inAllocation, underSrun, underHydra}, func(t *testing.T, l launcher) {
		r := l.cluster(t, rig.Config{Hosts: 3, Decoys: true}).Hosts[0].Run(l.command(t, nil, program, "alltoall")...)
		ranOn(t, twoEach, r)
		if strings.Contains(r.Stderr, "tried") { // as it would after 2 s
			t.Error(r)
		}
	})
}

func TestClusterListsWhatItTried(t *testing.T) {
	c := rig.New(t, rig.Config{Hosts: 2, Decoys: true})
	r := c.Hosts[0].Run(mpirun, "--interfaces", "^eth0", "--silence", "3s", "-host", "n1,n2", "-n", "2", compile(t, "cluster.c"), "alltoall")
	lists := func(h *rig.Host) bool {
		lossy := h.Addresses(rig.Lossy)
		return !slices.ContainsFunc([]string{h.Name, rig.Docker, lossy[0].String(), lossy[1].String()}, func(s string) bool { return !strings.Contains(r.Stderr, s) })
	}
	if r.Status <= 0 || !slices.ContainsFunc(c.Hosts, lists) {
		t.Error(r)
	}
	rig.Eventually(t, c.Idle)
}

func TestClusterInterfaces(t *testing.T) {
	const payload = 24 * 65536 // between hosts, in alltoall's last round
	c := rig.New(t, rig.Config{Hosts: 3, Data: true})
	for _, words := range [][]string{
		{"--interfaces", "data0"}, {"--interfaces", "fd77:3::/64"}, {"--mca", "btl_tcp_if_include", "10.77.3.0/24"}, {"--mca", "btl_tcp_if_exclude", "lo,eth0"},
	} {
		main, data := c.Sent(rig.Main), c.Sent(rig.Data)
		ranOn(t, twoEach, c.Hosts[0].Run(overSSH.command(t, nil, append(words, compile(t, "cluster.c"), "alltoall")...)...))
		main, data = c.Sent(rig.Main)-main, c.Sent(rig.Data)-data
		if data < payload || main > payload/4 {
			t.Errorf("%q: %d bytes went over data0, and %d over eth0", words, data, main)
		}
	}
	if r := c.Hosts[0].Run(overSSH.command(t, nil, "--interfaces", "ib9", compile(t, "cluster.c"), "alltoall")...); r.Status <= 0 || !strings.Contains(r.Stderr, "ib9") {
		t.Errorf("with no such interface: %v", r)
	}
}

func TestClusterPorts(t *testing.T) {
	c := rig.New(t, rig.Config{Hosts: 3})
	job := hold(t, c.Hosts[0], 6, overSSH.command(t, nil, "--ports", "20000-20001", compile(t, "cluster.c"), "waiting")...)
	for _, h := range c.Hosts {
		if at := h.Listeners(); len(at) != 2 || slices.ContainsFunc(at, func(a netip.AddrPort) bool { return a.Port()/2 != 10000 }) {
			t.Errorf("%s listens at %v", h.Name, at)
		}
	}
	ranOn(t, twoEach, job.finish(t))
	if r := c.Hosts[0].Run(overSSH.command(t, nil, "--ports", "20002", compile(t, "cluster.c"), "alltoall")...); r.Status <= 0 || !strings.Contains(r.Stderr, "20002") {
		t.Errorf("with too few ports: %v", r)
	}
}

func TestClusterOfOneOpensNoPort(t *testing.T) {
	c := rig.New(t, rig.Config{Hosts: 2})
	for host, words := range map[string][]string{"n1": {mpirun, "-n", "2"}, "n2": {mpirun, "-host", "n2:2"}} {
		job := hold(t, c.Hosts[0], 2, append(words, compile(t, "cluster.c"), "waiting")...)
		for _, h := range c.Hosts {
			if at := h.Listeners(); len(at) > 0 {
				t.Errorf("%q: %s listens at %v", words, h.Name, at)
			}
		}
		ranOn(t, host+" "+host, job.finish(t))
	}
}

func TestClusterTLS(t *testing.T) {
	const text = "for the ranks alone. "
	program := compile(t, "cluster.c")
	forEach(t, []launcher{overSSH, underSrun}, func(t *testing.T, l launcher) {
		c := l.cluster(t, rig.Config{Hosts: 3})
		for tls, want := range map[string]bool{"off": true, "on": false} {
			packets := c.Hosts[1].Capture(func() {
				// The text is put together on each host, since Slurm sends a command line in clear.
				ranOn(t, twoEach, c.Hosts[0].Run(l.command(t, []string{"TUTTI_TLS=" + tls}, "sh", "-c", `exec "$0" tell "$1$1"`, program, text)...))
			})
			if plain := bytes.Contains(packets, []byte(text+text)); plain != want || len(packets) < 1<<19 {
				t.Errorf("with TLS %s, the payload is in clear: %v, in %d bytes", tls, plain, len(packets))
			}
		}
	})
}

func TestClusterKeepsItsSecret(t *testing.T) {
	secret := regexp.MustCompile(`[A-Z2-7]{26}`)
	if !secret.MatchString(string(secure.NewSecret())) {
		t.Fatal("this test no longer knows a secret when it sees one")
	}
	program := compile(t, "cluster.c")
	forEach(t, launchers, func(t *testing.T, l launcher) {
		c := l.cluster(t, rig.Config{Hosts: 3, Data: true})
		var job heldJob
		packets := c.Hosts[1].Capture(func() { job = hold(t, c.Hosts[0], 6, l.command(t, nil, program, "waiting")...) })
		// Only ssh hides what a launcher carries. The payload counts up through the alphabet.
		packets = bytes.ReplaceAll(packets, []byte("LMNO"), []byte("...."))
		if l.name == overSSH.name || l.name == overFabric.name {
			if found := secret.Find(packets); found != nil {
				t.Errorf("%s was sent in clear", found)
			}
		}
		for _, h := range c.Hosts {
			for _, p := range h.Processes() {
				// What let the hosts call mpirun back is of no use once ranks run.
				env := slices.DeleteFunc(p.Env, func(entry string) bool { return strings.HasPrefix(entry, "TUTTI_INTERNAL_CALLBACK=") })
				if found := secret.FindString(strings.Join(append(p.Args, env...), " ")); found != "" {
					t.Errorf("%s is in the arguments or environment of %v", found, p)
				}
			}
		}
		ranOn(t, twoEach, job.finish(t))
	})
}

func TestClusterRejectsUnauthenticatedConnections(t *testing.T) {
	junk := make([]byte, 1<<16)
	_, _ = rand.NewChaCha8([32]byte{}).Read(junk) // it never fails
	for _, tls := range []string{"off", "on"} {
		t.Run("tls="+tls, func(t *testing.T) {
			c := rig.New(t, rig.Config{Hosts: 4})
			job := hold(t, c.Hosts[0], 6, overSSH.command(t, []string{"TUTTI_TLS=" + tls}, compile(t, "cluster.c"), "busy")...)
			ports := c.Hosts[1].Listeners()
			if len(ports) == 0 {
				t.Fatal("n2 does not listen")
			}
			for _, at := range ports {
				dial := func() net.Conn {
					conn, err := c.Hosts[3].Dial(netip.AddrPortFrom(c.Hosts[1].Addresses(rig.Main)[0], at.Port()))
					if err == nil {
						t.Cleanup(func() { conn.Close() })
						err = conn.SetDeadline(time.Now().Add(deadline))
					}
					if err != nil {
						t.Fatal(err)
					}
					return conn
				}
				dial() // this one stays, and says nothing
				dial().Close()
				for _, message := range [][]byte{junk, make([]byte, 4096), bytes.Repeat([]byte("GET / HTTP/1.0\r\n\r\n"), 9)} {
					conn := dial()
					_, _ = conn.Write(message) // the rank may have hung up already
					if _, err := io.Copy(io.Discard, conn); os.IsTimeout(err) {
						t.Errorf("the rank keeps a connection that sent %.16q", message)
					}
				}
				if _, _, err := secure.NewSecret().Authenticate(dial(), secure.Params{Self: 0, Peer: 2, TLS: tls == "on"}); err == nil {
					t.Error("a rank of another job was let in")
				}
			}
			ranOn(t, twoEach, job.finish(t))
		})
	}
}
