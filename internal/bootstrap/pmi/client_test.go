package pmi

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func environment(entries string) func(string) string {
	return func(name string) string {
		for _, entry := range strings.Fields(entries) {
			if value, ok := strings.CutPrefix(entry, name+"="); ok {
				return value
			}
		}
		return ""
	}
}

func TestConnectWithoutALauncherOfOurs(t *testing.T) {
	for env, want := range map[string]string{
		"":                                      "",
		"SLURM_NTASKS=4 SLURM_PROCID=0":         "",
		"SLURM_STEP_NUM_TASKS=1 PMIX_RANK=0":    "",
		"SLURM_STEP_NUM_TASKS=4 PMI_JOBID=7.0":  "",
		"OMPI_COMM_WORLD_SIZE=1 PMIX_RANK=0":    "",
		"OMPI_COMM_WORLD_SIZE=2":                "Tutti's mpirun",
		"SLURM_STEP_NUM_TASKS=4":                "srun --mpi=pmi2",
		"PMI_PORT=host:1":                       "PMI_PORT=host:1",
		"PMI_SIZE=2 PMI_RANK=0":                 "gives no PMI_FD",
		"PMI_FD=x PMI_RANK=0 PMI_SIZE=1":        `PMI_FD="x"`,
		"PMI_FD=99999 PMI_SIZE=1":               `PMI_RANK=""`,
		"PMI_FD=99999 PMI_RANK=2 PMI_SIZE=2":    "PMI_RANK=2, outside PMI_SIZE=2",
		"PMI_FD=99999999 PMI_RANK=0 PMI_SIZE=1": "must leave that descriptor open",
	} {
		c, err := Connect(environment(env))
		if c != nil || (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, %v; want an error with %q", env, c, err, want)
		}
	}
}

func TestChildOfARank(t *testing.T) {
	const rank = "PMI_RANK=1 PMI_SIZE=2 OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2"
	t.Setenv(TakenVariable, "")
	HideFromChildren(environment("PMI_FD=3 " + rank))
	inherited := " " + rank + " " + TakenVariable + "=" + os.Getenv(TakenVariable)
	for since, want := range map[string]string{ // what a launcher that the rank has run has set
		"":                       "",
		"OMPI_COMM_WORLD_RANK=0": "Open MPI's mpirun",
		"PMI_RANK=0":             "gives no PMI_FD",
	} {
		if _, err := Connect(environment(since + inherited)); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v; want an error with %q", since, err, want)
		}
	}
}

func TestCrayShasta(t *testing.T) {
	_, err := Connect(environment("PALS_APID=7.0 PMI_JOBID=7 PMI_RANK=1 PMI_SIZE=4 SLURM_STEP_NUM_TASKS=4"))
	if err == nil || !strings.Contains(err.Error(), "cray_shasta") || !strings.Contains(err.Error(), "use srun --mpi=pmi2") {
		t.Error(err)
	}
}

// The launcher here is a plain one, which adds nothing to its greeting.
func TestConversation(t *testing.T) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(pair[0])
	defer unix.Close(pair[1])
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	_, err = unix.Write(pair[1], []byte(`cmd=response_to_init pmi_version=1 rc=0
cmd=my_kvsname kvsname=job
cmd=appnum rc=0 appnum=-1
cmd=put_result rc=0 msg=success
cmd=barrier_out
cmd=get_result rc=0 value=there
cmd=get_result rc=-1 msg=not_found value=unknown
`))
	check(err)
	check(unix.Shutdown(pair[1], unix.SHUT_WR))

	c, err := Connect(environment("PMI_RANK=1 PMI_SIZE=2 PMI_FD=" + strconv.Itoa(pair[0])))
	check(err)
	if flags, _ := unix.FcntlInt(uintptr(c.fd), unix.F_GETFD, 0); c.Rank() != 1 || c.Size() != 2 || flags != unix.FD_CLOEXEC {
		t.Errorf("rank %d of %d, descriptor flags %d", c.Rank(), c.Size(), flags)
	}
	if n, err := c.AppNum(); n != 0 || err != nil {
		t.Errorf("AppNum: %d, %v", n, err)
	}
	if c.Put("a b", "c") == nil || c.Put("a", "b\n") == nil || c.Put("a", strings.Repeat("x", MaxValue)) == nil {
		t.Error("Put took a pair that would break the line")
	}
	check(c.Put("mine", "here"))
	check(c.Fence())
	if value, err := c.Get("yours"); value != "there" || err != nil {
		t.Errorf("Get: %q, %v", value, err)
	}
	if _, err := c.Get("absent"); err == nil || !strings.Contains(err.Error(), "key=absent") {
		t.Errorf("Get of an absent key: %v", err)
	}
	if err := c.Finalize(); err == nil || !strings.Contains(err.Error(), "lost the launcher") {
		t.Errorf("Finalize with no launcher: %v", err)
	}
	c.Abort(7)

	buf := make([]byte, MaxLine)
	n, _, err := unix.Recvfrom(pair[1], buf, unix.MSG_DONTWAIT)
	check(err)
	const want = `cmd=init pmi_version=1 pmi_subversion=1
cmd=get_my_kvsname
cmd=get_appnum
cmd=put kvsname=job key=mine value=here
cmd=barrier_in
cmd=get kvsname=job key=yours
cmd=get kvsname=job key=absent
cmd=finalize
cmd=abort exitcode=7
`
	if string(buf[:n]) != want {
		t.Errorf("the client sent:\n%swant:\n%s", buf[:n], want)
	}
}

// Slurm does not keep to the limit on a value. Here the nodes have one rank and two in turn.
func TestLongMapping(t *testing.T) {
	var blocks string
	var want []int32
	for node := range 2000 {
		blocks += fmt.Sprintf(",(%d,1,%d)", node, 1+node%2)
		want = append(want, slices.Repeat([]int32{int32(node)}, 1+node%2)...)
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(pair[0])
	defer unix.Close(pair[1])
	replies := "cmd=get_result rc=0 value=(vector" + blocks + ")\ncmd=barrier_out\n"
	if err := cmp.Or(send(pair[1], []byte(replies)), unix.Shutdown(pair[1], unix.SHUT_WR)); err != nil {
		t.Fatal(err)
	}
	c := &Client{fd: pair[0], size: len(want)}
	if got, err := c.Nodes(); !slices.Equal(got, want) {
		t.Errorf("got the nodes of %d ranks, want %d: %v", len(got), len(want), err)
	}
	if err := c.Fence(); err != nil {
		t.Error(err)
	}
}
