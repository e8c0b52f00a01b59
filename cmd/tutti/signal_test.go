package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// job is a running mpirun that leads its own session.
type job struct {
	*exec.Cmd
	t    *testing.T
	dir  string
	io   *os.File
	seen []byte
}

// start runs "mpirun options sh -c script" with its output on theirs, which the test reads from ours.
func start(t *testing.T, ours, theirs *os.File, terminal bool, script string, options []string) *job {
	if options == nil {
		options = []string{"-n", "2"}
	}
	j := &job{Cmd: exec.Command("mpirun", append(options, "sh", "-c", script)...), t: t, dir: t.TempDir(), io: ours}
	j.Dir, j.Env = j.dir, append(os.Environ(), "TMPDIR="+j.dir, "HOSTNAME=home")
	j.Stdout, j.Stderr, j.SysProcAttr = theirs, theirs, &syscall.SysProcAttr{Setsid: true, Setctty: terminal}
	if terminal {
		j.Stdin = theirs
	}
	check(t, j.Start())
	theirs.Close()
	t.Cleanup(func() {
		for _, pid := range j.processes() {
			_ = unix.Kill(pid, unix.SIGKILL)
		}
		ours.Close()
	})
	return j
}

func startOnPipe(t *testing.T, script string, options ...string) *job {
	ours, theirs, err := os.Pipe()
	check(t, err)
	return start(t, ours, theirs, false, script, options)
}

func startOnTerminal(t *testing.T, script string, options ...string) *job {
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	check(t, err)
	check(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	check(t, err)
	theirs, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	check(t, err)
	return start(t, os.NewFile(uintptr(fd), "terminal"), theirs, true, script, options)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// await reads until the output holds text so many times.
func (j *job) await(text string, times int) {
	j.t.Helper()
	check(j.t, j.io.SetReadDeadline(time.Now().Add(30*time.Second)))
	for buf := make([]byte, 4096); bytes.Count(j.seen, []byte(text)) < times; {
		n, err := j.io.Read(buf)
		j.seen = append(j.seen, buf[:n]...)
		if err != nil {
			j.t.Fatalf("waiting for %d of %q: %v; got %q", times, text, err, j.seen)
		}
	}
}

// processes finds all that the job has started, by its private working directory.
func (j *job) processes() (pids []int) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if dir, _ := os.Readlink(link); dir == j.dir {
			pid, _ := strconv.Atoi(strings.Split(link, "/")[2])
			pids = append(pids, pid)
		}
	}
	return pids
}

func (j *job) agent() int {
	for _, pid := range j.processes() {
		if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); bytes.HasPrefix(line, []byte("tutti-agent")) {
			return pid
		}
	}
	j.t.Fatal("no agent")
	return 0
}

// ends checks that nothing of the job is left within the promised time.
func (j *job) ends(status int) {
	j.t.Helper()
	j.endsWithin(3*time.Second, status)
}

func (j *job) endsWithin(limit time.Duration, status int) {
	j.t.Helper()
	for deadline := time.Now().Add(limit); len(j.processes()) > 0; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			j.t.Fatalf("processes %v are left", j.processes())
		}
	}
	_ = j.Wait()
	if j.ProcessState.ExitCode() != status {
		j.t.Errorf("got %v, want status %d", j.ProcessState, status)
	}
	if files, _ := os.ReadDir(j.dir); len(files) > 0 {
		j.t.Errorf("files are left: %v", files)
	}
}

// A wrapper at its worst: deaf to signals, with an orphan in another session and no environment.
const stubborn = `trap "" INT TERM HUP; (env -i setsid sh -c "echo ready; sleep 300" &); rank init "system=echo ready" hang; sleep 300`

func TestSignalsLeaveNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for time-outs")
	}
	launcher := func(j *job) int { return j.Process.Pid }
	for name, c := range map[string]struct {
		target func(*job) int
		signal syscall.Signal
		status int
	}{
		"SIGINT":               {launcher, unix.SIGINT, 130},
		"SIGTERM":              {launcher, unix.SIGTERM, 143},
		"SIGKILL":              {launcher, unix.SIGKILL, -1},
		"SIGKILL to the group": {func(j *job) int { return -j.Process.Pid }, unix.SIGKILL, -1},
		"SIGTERM to the agent": {(*job).agent, unix.SIGTERM, 143},
		"SIGKILL to the agent": {(*job).agent, unix.SIGKILL, 137},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := startOnPipe(t, stubborn)
			j.await("ready", 4)
			check(t, unix.Kill(c.target(j), c.signal))
			j.ends(c.status)
		})
	}
}

// anywhere runs a test of two ranks on this machine, and with either of them on another host.
func anywhere(t *testing.T, test func(t *testing.T, options ...string)) {
	for _, hosts := range []string{"localhost:2", "localhost,a", "a,localhost"} {
		t.Run(hosts, func(t *testing.T) { test(t, "-host", hosts) })
	}
}

func TestRanksCanSaveTheirWork(t *testing.T) { anywhere(t, ranksCanSaveTheirWork) }

func ranksCanSaveTheirWork(t *testing.T, options ...string) {
	j := startOnPipe(t, `trap "echo noted" USR1; trap "echo saved; exit" TERM; echo ready; while :; do sleep 0.05; done`, options...)
	j.await("ready", 2)
	check(t, j.Process.Signal(unix.SIGUSR1))
	j.await("noted", 2)
	check(t, j.Process.Signal(unix.SIGTERM))
	j.await("saved", 2)
	j.await("tutti: the job was ended by SIGTERM", 1)
	j.ends(143)
}

// Ctrl-C ends the reader of "mpirun ./app | tee log" too, and may do so first.
func TestRanksCanSaveTheirWorkWithoutAReader(t *testing.T) {
	anywhere(t, func(t *testing.T, options ...string) {
		t.Parallel()
		saved := t.TempDir()
		j := startOnPipe(t, `trap 'for i in 1 2 3 4 5 6; do echo saving; sleep 0.1; done; : >`+saved+`/$PMI_RANK; exit' TERM
			echo ready; while :; do sleep 0.05; done 2>/dev/null`, options...)
		j.await("ready", 2)
		check(t, j.io.Close())
		check(t, j.Process.Signal(unix.SIGTERM))
		j.endsWithin(30*time.Second, 143)
		if files, _ := os.ReadDir(saved); len(files) != 2 {
			t.Errorf("of 2 ranks, these have saved: %v", files)
		}
	})
}

func TestSignalWhileOutputIsBlocked(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for time-outs")
	}
	anywhere(t, signalWhileOutputIsBlocked)
}

func signalWhileOutputIsBlocked(t *testing.T, options ...string) {
	t.Parallel()
	j := startOnPipe(t, "yes", options...)
	j.await("y", 1)
	check(t, j.Process.Signal(unix.SIGTERM))
	j.ends(143)
}

func TestTerminal(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for time-outs")
	}
	anywhere(t, onTerminal)
}

func onTerminal(t *testing.T, options ...string) {
	t.Parallel()
	j := startOnTerminal(t, `trap "echo interrupted" INT
		if [ $PMI_RANK = 0 ]; then printf "name? "; read name; echo "hello $name"; else echo ready; fi
		while :; do sleep 0.05; done`, options...)
	j.await("name? ", 1)
	_, err := j.io.WriteString("you\n")
	check(t, err)
	j.await("hello you", 1)
	j.await("ready", 1)
	_, err = j.io.WriteString("\x03")
	check(t, err)
	j.await("waiting up to 30s for the ranks that handle the signal", 1)
	seen := bytes.Count(j.seen, []byte("interrupted"))
	_, err = j.io.WriteString("\x03")
	check(t, err)
	j.await("the job was ended by SIGINT", 1)
	if seen != 2 {
		t.Errorf("2 ranks got Ctrl-C %d times", seen)
	}
	j.ends(130)
}

func TestSIGINTThatWasNotTypedReachesTheRanks(t *testing.T) {
	t.Parallel()
	j := startOnTerminal(t, `trap "echo saved; exit" INT; echo ready; while :; do sleep 0.05; done`)
	j.await("ready", 2)
	check(t, j.Process.Signal(unix.SIGINT))
	j.await("saved", 2)
	j.ends(130)
}

func TestGracePeriodEnds(t *testing.T) {
	anywhere(t, func(t *testing.T, options ...string) {
		t.Parallel()
		j := startOnPipe(t, `trap : TERM; echo ready; while :; do sleep 0.05; done`, append(options, "--grace", "0.3")...)
		j.await("ready", 2)
		check(t, j.Process.Signal(unix.SIGTERM))
		j.await("killed what was still running after 300ms", 1)
		j.ends(143)
	})
}

func TestDetachedHelpersAreLeftAlone(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for time-outs")
	}
	anywhere(t, func(t *testing.T, options ...string) {
		t.Parallel()
		// All three keep the rank's output open, and the last has not detached itself.
		j := startOnPipe(t, `setsid sleep 301 & nohup sleep 302 & sleep 303 & seq 20000`, options...)
		j.await("20000\n", 2)
		j.await("ended processes that the ranks had left running", 1)
		check(t, j.Wait())
		j.until("only the four helpers are left", func() bool { return len(j.processes()) == 4 })
		for _, pid := range j.processes() {
			if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); bytes.Contains(line, []byte("303")) {
				t.Error("a process that had not detached itself is left")
			}
		}
	})
}

func TestOtherWaysToDetach(t *testing.T) {
	for name, command := range map[string]string{
		"a group whose leader has exited": `mpirun -n 1 bash -c 'set -m; true | sleep 300 &'`,
		"nohup within nohup":              `nohup mpirun -n 1 sh -c 'nohup sleep 300 >/dev/null &'`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := startOnPipe(t, command+"; echo ended; sleep 300", "-n", "1")
			j.await("ended\n", 1)
			if bytes.Contains(j.seen, []byte("left running")) {
				t.Errorf("got %q", j.seen)
			}
		})
	}
}

func TestLauncherSleepsWhileRanksRun(t *testing.T) {
	t.Parallel()
	j := startOnPipe(t, `rank init "system=echo ready" hang`)
	j.await("ready", 2)
	switches := regexp.MustCompile(`ctxt_switches:.*`)
	wakeUps := func() (counts string) {
		for _, pid := range []int{j.Process.Pid, j.agent()} {
			threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid))
			for _, thread := range threads {
				status, _ := os.ReadFile(thread)
				counts += strings.Join(switches.FindAllString(string(status), -1), " ")
			}
		}
		return counts
	}
	for range 20 {
		before := wakeUps()
		time.Sleep(time.Second)
		if before != "" && wakeUps() == before {
			return
		}
	}
	t.Error("the launcher never slept for a whole second")
}
