// Package rig makes clusters for tests, out of namespaces on one machine.
//
// Each host has its own network, name, processes, /run and /dev/shm, and runs a real sshd.
// All share the machine's other files. Their only links go to a switch, itself a namespace:
//
//	n1 eth0 ──┐
//	n2 eth0 ──┼── a bridge for each network
//	n3 eth0 ──┘
//
// Nothing touches the machine's network, and all ends with the test, however that ends.
// Without root or a tool the test is skipped, or fails under CI=true.
package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Config describes a cluster. Every host has the network Main, to which its name resolves.
type Config struct {
	Hosts    int  // named n1, n2 and so on; at most 250
	IPv6Only bool // no network has IPv4
	Data     bool // add the network Data
	Decoys   bool // add the network Lossy, and a docker0 with one address for all, ahead of the others
	Skewed   bool // what ssh starts on each host has a time namespace, with clocks a day ahead of the host before
}

// Cluster is a set of running hosts. Root may ssh from each to any.
type Cluster struct {
	Hosts []*Host

	t      testing.TB
	config Config
	dir    string // keys and configuration
	hub    *Host  // the switch
}

// New starts a cluster that lasts as long as the test.
func New(t testing.TB, config Config) *Cluster {
	t.Helper()
	if os.Geteuid() != 0 {
		missing(t, "a cluster of namespaces needs root")
	}
	dir, err := os.MkdirTemp("", "rig") // a test's own folder may have a comma in its name, which mount would misread
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	c := &Cluster{t: t, config: config, dir: dir}
	c.writeEtc()
	c.hub = c.boot("switch", 0)
	c.need("ip", "ssh", "ssh-keygen", "sshd")
	for i := range config.Hosts {
		c.Hosts = append(c.Hosts, c.boot(hostName(i+1), i+1))
	}
	c.buildNetworks()
	c.startSSH()
	return c
}

func hostName(number int) string { return fmt.Sprint("n", number) }

func missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

func (c *Cluster) need(tools ...string) {
	c.t.Helper()
	for _, tool := range tools {
		if c.hub.Run("sh", "-c", `command -v "$0"`, tool).Status != 0 {
			missing(c.t, "there is no %s: make test fetches it", tool)
		}
	}
}

// write makes a file in the cluster's folder. Hosts see those under etc in place of the machine's.
func (c *Cluster) write(name, format string, args ...any) string {
	path := filepath.Join(c.dir, name)
	c.check(os.MkdirAll(filepath.Dir(path), 0o755))
	c.check(os.WriteFile(path, fmt.Appendf(nil, format, args...), 0o600))
	return path
}

func (c *Cluster) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *Cluster) writeEtc() {
	var names strings.Builder
	for number := 1; number <= c.config.Hosts; number++ {
		for _, p := range c.prefixes(Main, number) {
			fmt.Fprintf(&names, "%v %s %[2]s.rig.test\n", p.Addr(), hostName(number))
		}
	}
	c.write("etc/hosts", "127.0.0.1 localhost\n::1 localhost\n%s", &names)
	c.write("etc/nsswitch.conf", "passwd: files\ngroup: files\nshadow: files\nhosts: files\n")
	// Root's home is the cluster's folder, so that no login script or key of the machine's is used.
	c.write("etc/passwd", "root:x:0:0::%s:/bin/bash\nsshd:x:100:65534::/run/sshd:/bin/false\nnobody:x:65534:65534::/:/bin/false\n", c.dir)
	c.write("etc/shadow", "root:*:::::::\n")
	c.write("etc/ssh/ssh_config", "IdentityFile %s/key\nKexAlgorithms curve25519-sha256\n", c.dir)
	c.write("etc/ssh/sshd_config", "HostKey %s/key\nAuthorizedKeysFile key.pub\nAuthenticationMethods publickey\n"+
		"StrictModes no\nMaxStartups 300\nLogLevel ERROR\n", c.dir)
}

// startSSH gives every host, and root, the same key.
func (c *Cluster) startSSH() {
	c.hub.Output("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", c.dir+"/key")
	c.write(".ssh/known_hosts", "* %s", c.hub.Output("cat", c.dir+"/key.pub"))
	for _, h := range c.Hosts {
		if ahead := fmt.Sprint(h.number * 24 * 3600); c.config.Skewed {
			h.Output("unshare", "--time", "--fork", "--monotonic", ahead, "--boottime", ahead, "/usr/sbin/sshd")
		} else {
			h.Output("/usr/sbin/sshd")
		}
	}
	for _, h := range c.Hosts {
		Eventually(c.t, func() error {
			_, err := os.Stat(h.path("/run/sshd.pid")) // written once it listens
			return err
		})
	}
}
