package main

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// on returns the processes of a fake host whose command lines hold some text.
func (j *job) on(host, text string) []int {
	pids := slices.DeleteFunc(j.processes(), func(pid int) bool {
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		env, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
		return !bytes.Contains(line, []byte(text)) || !slices.Contains(strings.Split(string(env), "\x00"), "HOSTNAME="+host)
	})
	if len(pids) == 0 {
		j.t.Fatalf("no %q on %s", text, host)
	}
	return pids
}

func TestFaultsLeaveNothingOnAnyHost(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for time-outs")
	}
	launcher := func(j *job) []int { return []int{j.Process.Pid} }
	on := func(host, text string) func(*job) []int { return func(j *job) []int { return j.on(host, text) } }
	for name, c := range map[string]struct {
		targets func(*job) []int
		signal  syscall.Signal
		status  int
		says    string
	}{
		"SIGINT":                  {launcher, unix.SIGINT, 130, "the job was ended by SIGINT"},
		"SIGKILL":                 {launcher, unix.SIGKILL, -1, ""},
		"SIGKILL to the group":    {func(j *job) []int { return []int{-j.Process.Pid} }, unix.SIGKILL, -1, ""},
		"SIGKILL to an agent":     {on("far2", "tutti-agent"), unix.SIGKILL, 1, "lost host far2 (rank 2): its agent was killed by SIGKILL"},
		"SIGKILL to mpirun's own": {on("home", "tutti-agent"), unix.SIGKILL, 1, "lost host localhost (rank 0): its agent was killed by SIGKILL"},
		"SIGTERM to an agent":     {on("far1", "tutti-agent"), unix.SIGTERM, 143, "host far1 (rank 1): its agent got SIGTERM"},
		"SIGKILL to a relay":      {on("far1", "\x00--tutti-relay"), unix.SIGKILL, 1, "lost host far1 (rank 1) and 1 more behind it: "},
		"a frozen agent":          {on("far2", "tutti-agent"), unix.SIGSTOP, 1, "lost host far2 (rank 2): it has not answered for 3s"},
		"a cut link":              {on("far2", "cat\x00"), unix.SIGSTOP, 1, "lost host far2 (rank 2): it has not answered for 3s"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := startOnPipe(t, stubborn, "--silence", "3", "--fan-out", "1", "-host", "localhost,far1,far2")
			j.await("ready", 6)
			for _, pid := range c.targets(j) {
				check(t, unix.Kill(pid, c.signal))
			}
			j.await(c.says, 1)
			j.endsWithin(10*time.Second, c.status)
		})
	}
}

func TestDeathWhileAnotherHostIsCutOff(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for time-outs")
	}
	t.Parallel()
	j := startOnPipe(t, `trap "exit 3" USR1; echo ready; while :; do sleep 0.05; done`, "--silence", "0", "-host", "a,far1")
	j.await("ready", 2)
	for _, pid := range j.on("far1", "cat\x00") {
		check(t, unix.Kill(pid, unix.SIGSTOP))
	}
	check(t, j.Process.Signal(unix.SIGUSR1))
	j.await("rank 0 on a (sh) exited with status 3\ntutti: the ranks' end was not confirmed by host far1 (rank 1)", 1)
	j.endsWithin(10*time.Second, 3)
}

func TestKilledWhileConnecting(t *testing.T) {
	t.Parallel()
	j := startOnPipe(t, "true", "-host", "mute")
	j.until("ssh has started", func() bool { return len(j.processes()) > 1 })
	check(t, j.Process.Kill())
	j.ends(-1)
}

func TestSuspensionIsNoFault(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for time-outs")
	}
	t.Parallel()
	j := startOnPipe(t, `echo ready; exec rank hang`, "--silence", "2", "--fan-out", "1", "-host", "localhost,a,b")
	j.await("ready", 3)
	stopped := func(want int) func() bool {
		return func() bool {
			return want == len(slices.DeleteFunc(j.processes(), func(pid int) bool {
				status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
				return !bytes.Contains(status, []byte("T (stopped)"))
			}))
		}
	}
	check(t, j.Process.Signal(unix.SIGTSTP))
	j.until("mpirun and the ranks have stopped", stopped(4))
	time.Sleep(3 * time.Second)
	check(t, j.Process.Signal(unix.SIGCONT))
	j.until("they run again", stopped(0))
	time.Sleep(time.Second)
	check(t, j.Process.Signal(unix.SIGTERM))
	j.await("the job was ended by SIGTERM", 1)
	j.ends(143)
}

func (j *job) until(what string, holds func() bool) {
	j.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			j.t.Fatal("waited in vain until " + what)
		}
	}
}
