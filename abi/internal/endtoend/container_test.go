package endtoend

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"
)

// confined runs jobs with small and large messages behind a command that restricts them.
func confined(t *testing.T, wrapper ...string) {
	if r := execute(deadline, nil, append(wrapper, "true")...); r.status != 0 {
		missing(t, "this machine does not allow %q: %v", wrapper, r)
	}
	for _, source := range []string{"p2p.c", "collectives.c"} {
		t.Run(source, func(t *testing.T) {
			bothRoutes(t, allFinish(4), slices.Concat(wrapper, []string{mpirun, "-n", "4", compile(t, source)})...)
		})
	}
}

func TestSmallDevShm(t *testing.T) {
	confined(t, "unshare", "--map-root-user", "--mount", "sh", "-c", `mount -t tmpfs -o size=64k tmpfs /dev/shm && exec "$@"`, "sh")
}

func TestDeniedProcessVMReadv(t *testing.T) { confined(t, compile(t, "deny.c")) }

func TestOver1024CPUs(t *testing.T) {
	if r := execute(deadline, nil, compile(t, "many_cpus.c"), mpirun, "-n", "2", compile(t, "long.c")); r.status != 0 {
		t.Error(r)
	}
}

func TestLongMessagesSurviveDeniedCMA(t *testing.T) {
	job(t, 2, compile(t, "long.c"))
	for _, call := range []string{"read", "write"} {
		job(t, 2, compile(t, "long.c"), call)
	}
}

// A cpuset shows itself to a process as its affinity mask.
func TestOneAllowedCPU(t *testing.T) {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		t.Fatal(err)
	}
	last := 1023
	for !allowed.IsSet(last) {
		last--
	}
	confined(t, "taskset", "-c", strconv.Itoa(last))
}

// The cgroup is made inside the test's own, whose limits thus still hold.
func TestCgroupQuota(t *testing.T) {
	memberships, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		t.Fatal(err)
	}
	root, file, halfCPU := "/sys/fs/cgroup/cpu", "cpu.cfs_quota_us", "50000"
	own := regexp.MustCompile(`(?m)^\d+:(?:.*,)?cpu(?:,.*)?:(.*)$`).FindSubmatch(memberships)
	if own == nil {
		root, file, halfCPU = "/sys/fs/cgroup", "cpu.max", "50000 100000"
		own = regexp.MustCompile(`(?m)^0::(.*)$`).FindSubmatch(memberships)
	}
	if own == nil {
		missing(t, "no CPU cgroup in %q", memberships)
	}
	group, err := os.MkdirTemp(root+string(own[1]), "tutti-test")
	if err == nil {
		t.Cleanup(func() { os.Remove(group) })
		err = os.WriteFile(filepath.Join(group, file), []byte(halfCPU), 0)
	}
	if err != nil {
		missing(t, "cannot make a cgroup with a CPU quota: %v", err)
	}
	confined(t, "sh", "-c", `echo $$ >"$0/cgroup.procs" && exec "$@"`, group)
}
