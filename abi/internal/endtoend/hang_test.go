package endtoend

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tutti-mpi/tutti/internal/rig"
)

const wasEnded = "the job is stuck, and was ended: every rank is blocked, and no message is on its way"

var (
	inCycle = []string{
		"rank 0*: in MPI_Recv at @cycle, waiting for a message from rank 1 with tag 7 on MPI_COMM_WORLD",
		"the waits form a circle: 0 -> 1 -> 0",
	}
	inSends = []string{
		"rank 1: in MPI_Send at @sends, waiting for rank 0 to receive 1048576 bytes with tag 3 on MPI_COMM_WORLD",
		"a send may wait until it is received: *",
	}
	inFinalize = []string{
		"rank 0: in MPI_Finalize at @finalize, waiting for rank*",
		"ranks 1-3: in MPI_Allreduce at @allreduce, waiting for rank 0 on MPI_COMM_WORLD",
	}
	inAssorted = []string{
		`rank 0: in MPI_Ssend at @ssend, waiting for rank 5 (0 in the communicator) to receive 4 bytes with tag 1 on "back?wards"`,
		"rank 1: in MPI_Waitall at @waitall, waiting for a message from rank 0 with tag 9 on MPI_COMM_WORLD, started at @irecv (one has come with tag 8)",
		"rank 2: in MPI_Probe at @probe, waiting for a message from rank 0 with tag 5 on communicator 0.2 (one has come on MPI_COMM_WORLD)",
		"rank 3: in MPI_Waitany at @waitany, waiting for a message from any rank with any tag on MPI_COMM_WORLD, started at @any",
		"rank 4: in MPI_Comm_split at @split, waiting for rank* on MPI_COMM_WORLD",
		"rank 5: in MPI_Sendrecv at @sendrecv, waiting for a message from rank 4 with tag 6 on MPI_COMM_WORLD",
	}
)

func ended(t *testing.T, r result, source string, lines ...string) {
	t.Helper()
	hasLines(t, r, source, append([]string{wasEnded}, lines...)...)
	if r.status != 1 {
		t.Error(r)
	}
}

func TestHangsEndTheJob(t *testing.T) {
	program, all := compile(t, "hangs.c", "-g", "-O0"), concurrentTests{t: t}
	defer all.Wait()
	stuck := func(name string, flags []string, ranks, how string, lines ...string) {
		all.run(how+"/"+name, func(t *testing.T) { ended(t, mpirunWith(flags, "-n", ranks, program, how), "hangs.c", lines...) })
	}
	for name, flags := range map[string][]string{"shm": nil, "tcp": overTCP, "tls": overTLS, "ofi": overOFI} {
		stuck(name, flags, "2", "sends", inSends...)
	}
	for name, flags := range map[string][]string{"direct": nil, "cgo": {"--direct-calls=off"}, "tcp": overTCP} {
		stuck(name, flags, "6", "assorted", inAssorted...)
		stuck(name, flags, "4", "finalize", inFinalize...)
	}
	stuck("shm", nil, "4", "finalize_late", inFinalize...)
	stuck("shm", nil, "3", "barrier", "ranks 1-2: in MPI_Barrier at @barrier, waiting for rank 0 on MPI_COMM_WORLD")
	stuck("shm", nil, "3", "partitions",
		"rank 0: in MPI_Wait at @parted, waiting for its own MPI_Pready, in a send with tag 4 on MPI_COMM_WORLD, started at @psend",
		"rank 1: in MPI_Wait at @parted, waiting for a message from rank 0 with tag 4 on MPI_COMM_WORLD, started at @precv",
		"rank 2: in MPI_Wait at @parted, waiting for rank 1 to receive 1048576 bytes with tag 4 on MPI_COMM_WORLD, started at @psend")
	for name, flags := range map[string][]string{"shm": nil, "tcp": overTCP} {
		stuck(name, flags, "2", "peer_exited", "rank 0: finished with MPI", "rank 1: in MPI_Recv at @peer_exited, *")
	}
	stuck("heartbeats", append([]string{"--silence=4s"}, overOFI...), "2", "cycle", inCycle...)
	stuck("alone", nil, "1", "cycle", "the waits form a circle: 0 -> 0")
	stuck("many", nil, "12", "cycle", "ranks 0-11: in MPI_Recv at @cycle, waiting for a message from rank r+1 with tag 7 on MPI_COMM_WORLD")
	all.run("second program", func(t *testing.T) {
		ended(t, mpirunWith(nil, "-n", "2", "sh", "-c", `"$0" none && sleep 0.6 && "$0" cycle`, program), "hangs.c", inCycle...)
	})
	all.run("fortran", func(t *testing.T) {
		need(t, "gfortran")
		program := t.TempDir() + "/program"
		output(t, tree+"/bin/mpifort", "-g", "-o", program, "testdata/fortran/hangs.f90")
		ended(t, mpirunWith(nil, "-n", "3", program), "fortran/hangs.f90",
			"rank 0: in MPI_Recv at @header, *", "rank 1: in MPI_Comm_dup at @module, *", "rank 2: in MPI_Wait at @wait, *, started at @irecv")
	})
}

func TestLiveJobIsNoHang(t *testing.T) {
	program, all := compile(t, "hangs.c", "-g", "-O0"), concurrentTests{t: t}
	defer all.Wait()
	live := func(name string, flags []string, command ...string) {
		all.run(name, func(t *testing.T) {
			r := mpirunWith(flags, append([]string{"-n", "2"}, command...)...)
			hasLines(t, r, "hangs.c")
			if r.stderr != "" {
				t.Error(r)
			}
			allFinish(2)(t, r)
		})
	}
	for name, flags := range map[string][]string{"shm": nil, "tcp": overTCP, "tls": overTLS, "ofi": overOFI} {
		live("unscheduled/"+name, flags, program, "unscheduled")
	}
	for _, how := range []string{"sleeper", "operator", "stopped", "relay"} {
		live(how+"/shm", nil, program, how)
		live(how+"/tcp", overTCP, program, how)
	}
	live("between programs", nil, "sh", "-c", `"$0" none >/dev/null && sleep $((4 * PMI_RANK)) && "$0" none`, program)
}

func TestHangsThatAreOnlyReported(t *testing.T) {
	program, inGo, all := compile(t, "hangs.c", "-g", "-O0"), build(t, "./testdata/gohangs"), concurrentTests{t: t}
	defer all.Wait()
	const perhaps = "the job may be stuck: *, since rank 0 has a *"
	once := func(name string, args []string, source string, lines ...string) {
		all.run(name, func(t *testing.T) {
			g := newGate(t)
			job := startJob(t, slices.Concat([]string{"-n", "2"}, args, []string{g.Name()})...)
			job.awaitText(t, "stuck", func() {})
			time.Sleep(longerThanHangDetection)
			g.open(t)
			r := job.wait()
			hasLines(t, r, source, append(lines, perhaps)...)
			if strings.Count(r.stderr, "stuck") != 1 {
				t.Error(r)
			}
			allFinish(2)(t, r)
		})
	}
	once("threads", []string{program, "threads"}, "hangs.c", "rank 1: in MPI_Recv at @threads, waiting for a message from rank 0 *")
	once("generalized", []string{program, "generalized"}, "hangs.c")
	once("go", []string{inGo}, "gohangs/main.go",
		"rank 0: in mpi.Recv at @recv, waiting for a message from rank 0 with tag 7 on MPI_COMM_WORLD",
		"rank 1: in mpi.Comm.Dup at @dup, waiting for rank 0 on MPI_COMM_WORLD")

	left := func(name string, args []string, lines ...string) {
		all.run(name, func(t *testing.T) {
			job := startJob(t, append([]string{"-n", "2"}, args...)...)
			job.awaitText(t, "stuck", func() {})
			send(t, job.Process.Pid, syscall.SIGTERM)
			r := job.wait()
			hasLines(t, r, "hangs.c", lines...)
			if r.status != 128+int(syscall.SIGTERM) {
				t.Error(r)
			}
		})
	}
	left("setting", []string{"--hangs=report", program, "cycle"}, append(inCycle, "the job is stuck, and is left running *")...)
	left("ticking", []string{program, "ticking"}, append(inCycle, "the job may be stuck: *, since rank 0 has a timer armed")...)

	all.run("timeout", func(t *testing.T) {
		r := mpirunWith(nil, "-n", "2", "--hangs=off", "--timeout=5", program, "cycle")
		hasLines(t, r, "hangs.c", "the job reached its time limit of 5s", inCycle[0])
		if r.status != 124 || strings.Contains(r.stderr, "stuck") {
			t.Error(r)
		}
	})
	interrupt := func(sig syscall.Signal, args []string, awaited string, lines ...string) {
		all.run(sig.String(), func(t *testing.T) {
			job := startJob(t, append(args, newGate(t).Name())...)
			job.awaitText(t, awaited, func() { send(t, job.Process.Pid, syscall.SIGPWR) })
			send(t, job.Process.Pid, sig)
			r := job.wait()
			_, r.stderr, _ = strings.Cut(r.stderr, "the job was ended by SIG")
			hasLines(t, r, "hangs.c", lines...)
			if r.status != 128+int(sig) {
				t.Error(r)
			}
		})
	}
	interrupt(syscall.SIGQUIT, []string{"-n", "2", program, "held"}, "rank 1: in MPI_Bcast",
		"rank 0: running *", "rank 1: in MPI_Bcast at @held, waiting for rank 0 on MPI_COMM_WORLD")
	interrupt(syscall.SIGTERM, []string{"-n", "2", program, "none", ":", "sh", "-c", "sleep 60"}, "ranks 0-1: in MPI_Init",
		"ranks 0-1: in MPI_Init, *", "rank 2: not yet in MPI_Init")
}

func TestClusterHangs(t *testing.T) {
	program, all := compile(t, "hangs.c", "-g", "-O0"), concurrentTests{t: t}
	defer all.Wait()
	for _, l := range []launcher{inChain, overFabric} {
		all.run(l.name, func(t *testing.T) {
			r := l.cluster(t, rig.Config{Hosts: 3}).Hosts[0].Run(l.command(t, nil, program, "finalize_late")...)
			ended(t, asResult(r), "hangs.c", "rank 0 on n1: in MPI_Finalize at @finalize, *",
				"ranks 1-5: in MPI_Allreduce at @allreduce, waiting for rank 0 on MPI_COMM_WORLD")
		})
	}
	all.run("signal", func(t *testing.T) {
		home := rig.New(t, rig.Config{Hosts: 2}).Hosts[0]
		job := home.Start(mpirun, "-host", "n1,n2", "--hangs=report", program, "cycle")
		await(t, job, 1, func() int { return strings.Count(job.SoFar().Stderr, "circle") })
		send(t, process(t, home, func(p rig.Process) bool { return p.Args[0] == mpirun }).PID, syscall.SIGTERM)
		r := asResult(job.Wait(deadline))
		_, r.stderr, _ = strings.Cut(r.stderr, "the job was ended by SIGTERM")
		hasLines(t, r, "hangs.c", inCycle[0], "rank 1 on n2: in MPI_Recv at @cycle, *")
	})
	all.run("slow link", func(t *testing.T) {
		c := rig.New(t, rig.Config{Hosts: 2, Data: true})
		job := hold(t, c.Hosts[0], 2, mpirun, "-host", "n1,n2", "--interfaces", string(rig.Data), program, "distant")
		c.Delay(rig.Data, longerThanHangDetection+time.Second)
		if r := job.finish(t); r.Status != 42 || strings.Contains(r.Stderr, "stuck") {
			t.Error(r)
		}
	})
}
