package rig

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Host is one machine of a cluster.
type Host struct {
	Name string

	cluster *Cluster
	number  int
	init    int // its first process, as the test sees it
}

// initScript is a host's first process. It reaps orphans while it waits for the end of its
// input, which only the test holds open. When it ends, the kernel kills the rest of the host.
const initScript = `
mount --make-rprivate /
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t tmpfs tmpfs /dev/shm
mount -t tmpfs -o mode=755 tmpfs /run
mkdir /run/sshd
mount -t overlay -o "lowerdir=$2/etc:/etc" overlay /etc
if [ -d "$3" ]; then mount -t overlay -o "lowerdir=/usr:$3" overlay /usr; fi
echo "$1" >/proc/sys/kernel/hostname
echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad
echo 0 >/proc/sys/net/ipv6/conf/default/router_solicitations
echo ready
cat >/dev/null
exit
`

// initMark is in the environment of initScript and its cat alone.
const initMark = "RIG_INIT=1"

func (c *Cluster) boot(name string, number int) *Host {
	c.t.Helper()
	// scripts/fetch-test-tools only unpacks the daemons' packages, since installing would enable them.
	unpacked := filepath.Join(os.Getenv("TEST_TOOLS"), "cluster/usr")
	cmd := exec.Command("/bin/sh", "-ec", initScript, "init", name, c.dir, unpacked)
	cmd.Env = append(c.environ(), initMark)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC | unix.CLONE_NEWPID | unix.CLONE_NEWNS,
	}
	var stderr text
	cmd.Stderr = &stderr
	input, err := cmd.StdinPipe()
	c.check(err)
	output, err := cmd.StdoutPipe()
	c.check(err)
	if err = cmd.Start(); err == nil {
		if _, err = bufio.NewReader(output).ReadString('\n'); err != nil {
			err = cmd.Wait()
		}
	}
	if err != nil {
		missing(c.t, "this machine cannot make a host of namespaces: %v: %s", err, &stderr)
	}
	c.t.Cleanup(func() {
		input.Close()
		_ = cmd.Wait() // its status does not matter
	})
	return &Host{Name: name, cluster: c, number: number, init: cmd.Process.Pid}
}

func (c *Cluster) environ() []string {
	return []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "HOME=" + c.dir, "USER=root", "SLURM_CONF=" + c.dir + "/slurm.conf"}
}

// path returns the test's name for a file of the host.
func (h *Host) path(name string) string { return fmt.Sprintf("/proc/%d/root%s", h.init, name) }

// within calls f on a thread that has joined some of the host's namespaces, and ends with f.
func (h *Host) within(f func() error, namespaces ...string) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		err := unix.Unshare(unix.CLONE_FS)
		for _, name := range namespaces {
			if err == nil {
				err = join(fmt.Sprintf("/proc/%d/ns/%s", h.init, name))
			}
		}
		if err == nil {
			err = f()
		}
		result <- err
	}()
	return <-result
}

// The first thread stands for the test in /proc and cannot end, so no other goroutine may run on it.
func init() { runtime.LockOSThread() }

func join(path string) error {
	namespace, err := os.Open(path)
	if err != nil {
		return err
	}
	defer namespace.Close()
	return os.NewSyscallError("setns", unix.Setns(int(namespace.Fd()), 0))
}

// Process is a process that runs on a host.
type Process struct {
	PID, Parent int // as the test sees them
	Args        []string
	Env         []string // as it started
}

var daemons = []string{"sshd", "sshd-session", "sshd-auth", "munged", "slurmctld", "slurmd", "slurmscriptd", "slurmstepd"}

// Processes lists what runs on the host, but for initScript and the daemons.
func (h *Host) Processes() (found []Process) {
	own, err := os.Readlink(fmt.Sprintf("/proc/%d/ns/pid", h.init))
	h.cluster.check(err)
	all, err := procfs.AllProcs()
	h.cluster.check(err)
	for _, p := range all {
		if namespace, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/pid", p.PID)); namespace != own {
			continue
		}
		args, _ := p.CmdLine() // a process that has ended has none
		env, _ := p.Environ()
		stat, err := p.Stat()
		if err == nil && len(args) > 0 && args[0] != "" && !slices.Contains(env, initMark) && !slices.Contains(daemons, stat.Comm) {
			found = append(found, Process{p.PID, stat.PPID, args, env})
		}
	}
	return found
}

func (p Process) String() string { return fmt.Sprintf("%d %.100q", p.PID, strings.Join(p.Args, " ")) }

// Idle returns an error that names the processes left on any host.
func (c *Cluster) Idle() (err error) {
	for _, h := range c.Hosts {
		if left := h.Processes(); len(left) > 0 {
			err = errors.Join(err, fmt.Errorf("%s still runs %v", h.Name, left))
		}
	}
	return err
}
