package endtoend

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/tutti-mpi/tutti/internal/rig"
)

// bothStarters are the ways in which mpirun reaches other hosts.
var bothStarters = []launcher{overSSH, inAllocation}

func TestClusterTextStaysText(t *testing.T) {
	texts := []string{"", "two  words", "it's", `"$(touch planted)"`, "`touch planted`", "; touch planted", "a\nb", "*", "~", "$HOME", `\`, "-oProxyCommand=false", "\xff"}
	all := strings.Join(texts, "|")
	forEach(t, bothStarters, func(t *testing.T, l launcher) {
		n1 := l.cluster(t, rig.Config{Hosts: 3}).Hosts[0]
		folder := filepath.Join(t.TempDir(), "it's $(touch planted) here")
		if err := os.Mkdir(folder, 0o755); err != nil {
			t.Fatal(err)
		}
		const script = `printf '%s|' "$(hostname)" "$VALUE" "$@" >"rank$PMI_RANK"`
		n1.Output(l.command(t, []string{"-C", folder, "VALUE=" + all}, append([]string{"sh", "-c", script, "sh"}, texts...)...)...)
		for rank, host := range strings.Fields(twoEach) {
			got, err := os.ReadFile(filepath.Join(folder, "rank"+string(rune('0'+rank))))
			if want := host + "|" + all + "|" + all + "|"; string(got) != want {
				t.Errorf("rank %d got %q (%v), want %q", rank, got, err, want)
			}
		}
		for _, name := range []string{"-oProxyCommand=touch planted", "n2;touch planted", "$(touch planted)@n2"} {
			if r := n1.Run(mpirun, "-host", "n1,"+name, "true"); r.Status <= 0 || !strings.Contains(r.Stderr, "is not a") {
				t.Errorf("the host %q: %v", name, r)
			}
		}
		if planted := n1.Output("find", ".", folder, "-name", "planted"); planted != "" {
			t.Errorf("a text was run as a command, and made %s", planted)
		}
	})
}

func TestClusterInputAndOutput(t *testing.T) {
	n1 := rig.New(t, rig.Config{Hosts: 3}).Hosts[0]
	input := strings.Repeat("a line of the input\n", 100_000)
	job := n1.Start(mpirun, "-host", "n2,n3", "-n", "2", "sh", "-c", "cat; hostname >&2")
	go func() {
		_, _ = io.WriteString(job.Stdin, input) // a failure shows in the output
		job.Stdin.Close()
	}()
	if r := job.Wait(deadline); r.Status != 0 || r.Stdout != input || r.Stderr != "n2\nn3\n" && r.Stderr != "n3\nn2\n" {
		t.Errorf("status %d, %d of %d bytes, and on stderr %q", r.Status, len(r.Stdout), len(input), r.Stderr)
	}
}

func TestClusterSignals(t *testing.T) {
	c := rig.New(t, rig.Config{Hosts: 3})
	for signal, status := range map[syscall.Signal]int{syscall.SIGUSR1: 0, syscall.SIGINT: 130, syscall.SIGTERM: 143} {
		job := c.Hosts[0].Start(overSSH.command(t, nil, "sh", "-c", `trap 'echo told; exit 0' USR1 INT TERM; sleep 999 >/dev/null 2>&1 & echo ready; wait`)...)
		await(t, job, 6, func() int { return strings.Count(job.SoFar().Stdout, "ready\n") })
		send(t, job.Process.Pid, signal)
		if r := job.Wait(deadline); r.Status != status || strings.Count(r.Stdout, "told\n") != 6 {
			t.Errorf("after %v, want status %d and every rank told: %v", signal, status, r)
		}
		rig.Eventually(t, c.Idle)
	}
}

func TestClusterExitStatus(t *testing.T) {
	program := compile(t, "failures.c")
	forEach(t, []launcher{overSSH, overFabric, inAllocation}, func(t *testing.T, l launcher) {
		c := l.cluster(t, rig.Config{Hosts: 3})
		for way, status := range map[string]int{"exit": 3, "no-finalize": 1, "abort": 7, "segfault": 139} {
			r := c.Hosts[0].Run(l.command(t, nil, program, way)...)
			if r.Status != status || !regexp.MustCompile(`rank 5\b.*\bn3\b`).MatchString(r.Stderr) || way != "segfault" && !strings.Contains(r.Stdout, "last words") {
				t.Errorf("%s: want status %d from rank 5 on n3, and its output: %v", way, status, r)
			}
			rig.Eventually(t, c.Idle)
		}
	})
}
