package endtoend

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// withLimits runs a command under bash's ulimit, whose sizes are in KiB.
func withLimits(limits string, command ...string) result {
	return execute(3*deadline, nil, append([]string{"bash", "-c", "ulimit " + limits + ` && exec "$@"`, "bash"}, command...)...)
}

// namesLimit checks that a command has failed with a first line that names a limit, and no traceback.
func namesLimit(t *testing.T, r result, limit string) {
	t.Helper()
	first, _, _ := strings.Cut(r.stderr, "\n")
	if r.status <= 0 || r.status > 127 || !strings.Contains(first, limit) || strings.Count(r.stderr, "\n") > 2 {
		t.Errorf("want one line that names %s: %v", limit, r)
	}
}

func TestFileSizeLimit(t *testing.T) {
	program := compile(t, "limits.c")
	for _, c := range []struct {
		limits string
		ranks  int
	}{{"-f 500", 2}, {"-f 5000", 7}, {"-f 100000 -n 1024 -v 1000000", 256}} {
		t.Run(c.limits, func(t *testing.T) {
			allFinish(c.ranks)(t, withLimits(c.limits, mpirun, "-n", strconv.Itoa(c.ranks), program, "128"))
		})
	}
	t.Run("profile", func(t *testing.T) {
		profile := filepath.Join(t.TempDir(), "profile")
		allFinish(5)(t, withLimits("-f 40000", mpirun, "-n", "5", "--profile", profile, program, "1"))
		if report := output(t, tree+"/bin/tutti", "report", profile); !strings.Contains(report, "MPI_Allreduce") {
			t.Error(report)
		}
		namesLimit(t, withLimits("-f 5000", mpirun, "-n", "2", "--profile", profile, program, "1"), "ulimit -f")
	})
	t.Run("floor", func(t *testing.T) {
		namesLimit(t, withLimits("-f 100", mpirun, "-n", "4", program, "1"), "ulimit -f")
		namesLimit(t, withLimits("-f 0", program, "1"), "ulimit -f")
	})
}

// The collective segments of all its communicators would take more than the limit.
func TestCollectivesUnderAddressSpaceLimit(t *testing.T) {
	allFinish(24)(t, withLimits("-v 600000", mpirun, "-n", "24", compile(t, "limits.c"), "16"))
}

func TestLauncherUnderMemoryLimits(t *testing.T) {
	profile := filepath.Join(t.TempDir(), "profile")
	for _, limits := range []string{"-v 300000", "-v 1000000 -s 1000000", "-v 1200000", "-d 150000"} {
		if r := withLimits(limits, mpirun, "-n", "64", "--profile", profile, "true"); r.status != 0 {
			t.Errorf("ulimit %s: %v", limits, r)
		}
	}
	namesLimit(t, withLimits("-v 100000", mpirun, "true"), "ulimit -v")
	namesLimit(t, withLimits("-d 40000", mpirun, "true"), "ulimit -d") // below about 34000 the kernel cannot even load it
}

// Whatever ulimit -u is, the launcher starts the job or names the limit.
func TestLauncherUnderProcessLimit(t *testing.T) {
	if os.Getuid() != 0 {
		missing(t, "only root can become a user who has no other process")
	}
	folder, err := os.MkdirTemp("", "tutti-limit") // which that user can enter
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(folder)
	output(t, "cp", "-L", mpirun, folder)
	output(t, "chmod", "-R", "a+rX", folder)
	user := strconv.Itoa(1<<30 + os.Getpid())
	for limit := 2; limit <= 40; limit += 2 {
		r := execute(deadline, []string{"GOMAXPROCS=64"}, "setpriv", "--reuid", user, "--regid", user, "--clear-groups",
			"prlimit", "--nproc="+strconv.Itoa(limit), folder+"/mpirun", "-wdir", "/", "-n", "8", "sleep", "0.1")
		if r.status != 0 && limit == 40 {
			t.Error(r)
		} else if r.status != 0 {
			namesLimit(t, r, "ulimit -u")
		}
	}
}
