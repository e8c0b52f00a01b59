package endtoend

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tutti-mpi/tutti/internal/rig"
)

// shortBench returns a short run of tutti bench that is started in dir.
func shortBench(dir string, flags ...string) []string {
	return append([]string{"env", "-C", dir, tree + "/bin/tutti", "bench",
		"--max", "64K", "--step", "32", "--repeats", "1", "--time", "50us", "--json", "it's.json", "--html", "a page.html"}, flags...)
}

// benchReport checks that a run went well, and returns its hosts and the partners of rank 0.
func benchReport(t *testing.T, dir string, r result) string {
	t.Helper()
	var report struct {
		Complete bool
		Hosts    []struct {
			Name  string
			Ranks int
		}
		Rows []struct {
			Op          string
			Bytes, Peer int
		}
	}
	text, err := os.ReadFile(dir + "/it's.json")
	page, _ := os.ReadFile(dir + "/a page.html")
	if r.status != 0 || err != nil || json.Unmarshal(text, &report) != nil || !report.Complete || !strings.Contains(string(page), "<h2>alltoall</h2>") ||
		!strings.Contains(r.stdout, "\nreduce_scatter\n") || !strings.Contains(r.stderr, "measuring: 0 of") {
		t.Fatal(err, r)
	}
	var pairs []string
	for _, row := range report.Rows {
		if row.Bytes == 1 && row.Peer != 0 {
			pairs = append(pairs, fmt.Sprint(row.Op, ":", row.Peer))
		}
	}
	return fmt.Sprint(report.Hosts, pairs)
}

func TestBenchOnOneCPU(t *testing.T) {
	dir := t.TempDir()
	cpu := output(t, "sh", "-c", `sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status`)
	r := execute(deadline, nil, slices.Concat([]string{"taskset", "-c", strings.TrimSpace(cpu)}, shortBench(dir, "--tag-output"))...)
	if got := benchReport(t, dir, r); !strings.HasSuffix(got, " 2}] [latency_node:1 bandwidth_node:1]") {
		t.Error(got)
	}
	if r := execute(deadline, nil, shortBench(dir, "-n", "1")...); r.status == 0 || !strings.Contains(r.stderr, "needs at least 2 ranks") {
		t.Error(r)
	}
}

func TestClusterBench(t *testing.T) {
	c, dir := rig.New(t, rig.Config{Hosts: 3}), t.TempDir()
	r := asResult(c.Hosts[0].Run(shortBench(dir, "-host", "n2:2,n3:1", "-wdir", t.TempDir())...))
	if got := benchReport(t, dir, r); got != "[{n2 2} {n3 1}] [latency_node:1 latency_network:2 bandwidth_node:1 bandwidth_network:2]" {
		t.Error(got)
	}
	rig.Eventually(t, c.Idle)
}
