package endtoend

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// mistakes has, for each case of a program, the pieces of text that --check must print. In them "@name" stands for the
// source line that has that mark.
type mistakes map[string][]string

func checked(words ...string) []string {
	return append([]string{mpirun, "--check", "-n", "3"}, words...)
}

// findAll checks that each mistake fails the job with its finding, and that the program runs without the mistakes.
func (all mistakes) findAll(t *testing.T, expand func(string) string, command ...string) {
	allFinish(3)(t, execute(deadline, nil, command...))
	for name, pieces := range all {
		r := execute(deadline, nil, append(slices.Clone(command), name)...)
		for _, piece := range pieces {
			piece = expand(piece)
			if r.status != 1 || !strings.Contains(r.stderr, piece) {
				t.Errorf("%s: want a failure with %q, got %v", name, piece, r)
				break
			}
		}
	}
}

// only returns some of the cases.
func (all mistakes) only(names ...string) mistakes {
	some := mistakes{}
	for _, name := range names {
		some[name] = all[name]
	}
	return some
}

// "<Bcast>" stands for MPI_Bcast in the form that the program was compiled for.
var mistakenCollectives = mistakes{
	"order":     {"the ranks of MPI_COMM_WORLD call different collectives", "rank 0: <Bcast> at @order", "rank 2: <Barrier> at @early"},
	"missing":   {"different collectives", "rank 0: <Bcast> at @missing", "rank 1: MPI_Finalize at @finalize"},
	"disguised": {"different collectives", "rank 0: MPI_Comm_dup at @dup\n", "rank 1: <Bcast> at @disguised"},
	"root":      {"about the root", "rank 0: <Reduce> at @root with root 0 reduces 2 MPI_INT by MPI_SUM", "rank 2: <Reduce> at @root with root 1"},
	"operation": {"about the operation", "by MPI_SUM", "rank 1: <Allreduce> at @operation reduces 2 MPI_INT by MPI_MAX"},
	"count":     {"about the size", "rank 0: <Bcast> at @count with root 0 sends 4 MPI_INT", "rank 1: <Bcast> at @count with root 0 expects 5 MPI_INT"},
	"types":     {"about the types", "rank 1: <Bcast> at @types with root 0 expects 2 MPI_INT", "rank 2: <Bcast> at @types with root 0 expects 2 MPI_FLOAT"},
	"own":       {"about the types", "rank 0: <Alltoall> at @own sends 1 MPI_INT", "rank 0: <Alltoall> at @own expects 1 MPI_FLOAT"},

	"gatherv":    {"about the size", "rank 2: <Gatherv> at @gatherv with root 1 sends no data to rank 1", "expects 2 MPI_INT from rank 2"},
	"scatterv":   {"about the size", "sends 1 MPI_INT to rank 2", "rank 2: <Scatterv> at @scatterv with root 0 expects 2 MPI_INT from rank 0"},
	"allgatherv": {"about the size", "sends 2 MPI_INT to rank 2", "rank 2: <Allgatherv> at @allgatherv expects 3 MPI_INT from rank 1"},
	"alltoallw":  {"about the types", "rank 2: <Alltoallw> at @alltoallw sends 1 MPI_FLOAT to rank 1", "expects 1 MPI_INT from rank 2"},
	"shares":     {"about the counts", "in counts of 1, 2, 3", "rank 1: <Reduce_scatter> at @shares reduces 6 MPI_INT by MPI_SUM, in counts of 2, 1, 3"},
	"neighbors":  {"a communicator of 3 ranks", "rank 1: <Neighbor_allgather> at @neighbors sends 1 MPI_INT to rank 2", "expects 2 MPI_INT from rank 1"},

	"remote_root": {"about the root", "rank 0: <Bcast> at @remote_root with root 0", "rank 2: <Bcast> at @remote_root with root MPI_ROOT"},
	"no_root":     {"no rank of an intercommunicator of 1 and 2 ranks gives MPI_ROOT", "rank 0: <Reduce> at @no_root"},
	"remote_size": {"about the size", "rank 0: <Allgather> at @remote_size sends 2 MPI_INT to rank 2", "expects 3 MPI_INT from rank 0"},
}

func TestCheckCollectives(t *testing.T) {
	const source = "mistaken_collectives.c"
	places, call := placesIn(t, source, "mistakes.h"), regexp.MustCompile(`<\w+>`)
	for flag, form := range map[string]func(string) string{
		"-UFORM":            func(name string) string { return "MPI_" + name },
		"-DFORM=IMMEDIATE":  func(name string) string { return "MPI_I" + strings.ToLower(name) },
		"-DFORM=PERSISTENT": func(name string) string { return "MPI_" + name + "_init" },
	} {
		t.Run(flag, func(t *testing.T) {
			expand := func(text string) string {
				return call.ReplaceAllStringFunc(places(text), func(name string) string { return form(name[1 : len(name)-1]) })
			}
			program := compile(t, source, "-g", "-O0", flag)
			mistakenCollectives.findAll(t, expand, checked(program)...)
			mistakenCollectives.only("order", "gatherv").findAll(t, expand, checked(append(overTCP, program)...)...)
		})
	}
}

const (
	otherTypes = "a send and its receive on MPI_COMM_WORLD differ in their types"
	changed    = "a send buffer was changed before its request was complete"
	unfinished = "a request was never completed"
	unreceived = "a message was never received"

	changedReceive = "a receive buffer was changed before its request was complete"
	overWritten    = "a buffer overlaps one that a pending operation writes to"
	needsBuffering = "the program works only if sends are buffered"
	onlyOne        = "tutti: check: 1 finding;"
)

var mistakenTransfers = mistakes{
	"basic": {
		otherTypes, "rank 1: MPI_Send at @send sends 4 MPI_INT to rank 2 with tag 7", "rank 2: MPI_Recv at @receive expects 9 MPI_FLOAT from any rank with any tag",
	},
	"derived": {
		otherTypes, "MPI_Ssend at @records sends 1 MPI_INT, 1 MPI_DOUBLE, 1 MPI_INT, 1 MPI_DOUBLE, ... (36 bytes)", "MPI_Recv at @swapped expects 1 MPI_DOUBLE, 1 MPI_INT,",
	},
	"allowances": {otherTypes, "MPI_Sendrecv at @exchange sends 1 MPI_UNSIGNED", "MPI_Sendrecv at @exchange expects 4 MPI_INT"},
	"backwards":  {otherTypes, "MPI_Send at @in_turn sends 1 MPI_UNSIGNED", "MPI_Irecv at @posted expects 1 MPI_FLOAT"},
	"cancelled":  {otherTypes, "MPI_Send at @after_cancel sends 1 MPI_INT"},
	"probed":     {otherTypes, "MPI_Bsend at @bsend sends 1 MPI_LONG", "MPI_Mprobe at @mprobe, with MPI_Mrecv, expects 1 MPI_DOUBLE"},
	"freed":      {otherTypes, "MPI_Irecv at @freed expects 1 MPI_FLOAT"},

	"changed":           {changed, "rank 1: MPI_Isend at @changed sends 4 MPI_INT", "rank 1: MPI_Waitall finds"},
	"restarted":         {changed, "rank 1: MPI_Send_init at @restarted"},
	"changed_exchange":  {changed, "rank 1: MPI_Isendrecv at @changed_exchange sends"},
	"changed_operand":   {changed, "rank 1: MPI_Iallreduce at @changed_operand"},
	"changed_receive":   {changedReceive, "MPI_Irecv at @changed_receive expects 2 MPI_INT", onlyOne},
	"changed_result":    {changedReceive, "MPI_Iallreduce at @changed_result", onlyOne},
	"changed_partition": {changed, "MPI_Psend_init at @changed_partition", onlyOne},

	"overlapping":            {overWritten, "MPI_Irecv at @odd", "MPI_Irecv at @even", onlyOne},
	"overlapping_collective": {"overlaps one that a pending operation reads", "MPI_Bcast at @over_send", "MPI_Send_init at @persistent"},
	"aliased":                {"its buffers overlap", "MPI_Allreduce at @aliased", onlyOne},
	"twice":                  {"has the same bytes twice", "rank 0: MPI_Gatherv at @twice", onlyOne},

	"unfinished":            {unfinished, "rank 1: MPI_Irecv at @unfinished expects 1 MPI_INT from rank 0 with tag 0", "and 2 more", "rank 1: MPI_Finalize at @finalize"},
	"unfinished_collective": {unfinished, "rank 1: MPI_Ibarrier at @ibarrier"},
	"only_probed":           {unfinished, "rank 2: MPI_Mprobe at @only_probed takes a message from rank 1 with tag 6"},
	"unreceived":            {unreceived, "rank 1: MPI_Send at @unreceived sends 2 MPI_INT to rank 2 with tag 3", "rank 2: MPI_Finalize at @finalize"},
	"abandoned":             {unreceived, "rank 1: MPI_Isend at @abandoned sends 1 MPI_INT to rank 2 with tag 4"},
	"unmatched":             {"a receive was freed, and no message came", "rank 2: MPI_Irecv at @unmatched"},
}

func TestCheckTransfers(t *testing.T) {
	const source = "mistaken_transfers.c"
	places, program := placesIn(t, source, "mistakes.h"), compile(t, source, "-g", "-O0")
	t.Run("shm", func(t *testing.T) { mistakenTransfers.findAll(t, places, checked("--unexpected-limit=0", program)...) })
	t.Run("tcp", func(t *testing.T) { mistakenTransfers.findAll(t, places, checked(append(overTCP, program)...)...) })
	t.Run("stalls", func(t *testing.T) {
		for name, pieces := range (mistakes{
			"several": {
				changedReceive, "about the operation", otherTypes, "tutti: check: 4 findings; --check-skip takes their kinds: collectives,types,buffering,buffers",
				needsBuffering, "rank 1: in MPI_Send at @head_to_head, waiting for rank 2 to receive 4 bytes",
			},
			"root_ahead": {"only if a rank can leave a collective before", "rank 1: in MPI_Recv at @behind", "in MPI_Bcast at @ahead", onlyOne},
			"far_ahead":  {needsBuffering, "rank 1: in MPI_Send at @far_ahead"},
			"deadlock":   {wasEnded, "in MPI_Recv at @deadlock"},
		}) {
			t.Run(name, func(t *testing.T) {
				t.Parallel() // they mostly sleep
				r := execute(deadline, nil, checked(program, name)...)
				missing := slices.ContainsFunc(pieces, func(piece string) bool { return !strings.Contains(r.stderr, places(piece)) })
				if deadlock := name == "deadlock"; missing || r.status != 1 || strings.Contains(r.stdout, "ok 2") == deadlock || strings.Contains(r.stderr, "check:") == deadlock {
					t.Error(r)
				}
			})
		}
	})
	t.Run("skipping", func(t *testing.T) {
		r := execute(deadline, nil, checked("--check-skip", "buffering,buffers,collectives", program, "several")...)
		if r.status != 1 || !strings.Contains(r.stderr, otherTypes) || !strings.Contains(r.stderr, onlyOne) {
			t.Error(r)
		}
		output(t, checked("--check-skip=buffering", program, "head_to_head")...)
		if r := execute(deadline, nil, checked("--check-skip=bufering", program)...); r.status <= 0 || !strings.Contains(r.stderr, `"bufering" is no kind of finding`) {
			t.Error(r)
		}
	})
	t.Run("leaks", func(t *testing.T) {
		output(t, checked(program, "leaked")...)
		output(t, checked("--check-leaks", program, "tidy")...)
		r := execute(deadline, nil, mpirun, "--check-leaks", "-n", "3", program, "leaked")
		for _, piece := range []string{"MPI_Comm_dup at @leaked_comm has left 1", "MPI_Send_init at @leaked_request", "2 findings"} {
			if r.status != 1 || !strings.Contains(r.stderr, places(piece)) {
				t.Errorf("want %q, got %v", piece, r)
			}
		}
	})
	t.Run("without a launcher", func(t *testing.T) {
		r := execute(deadline, []string{"TUTTI_CHECK=on"}, program, "changed_receive")
		if r.status != 1 || !strings.Contains(r.stderr, changedReceive) || !strings.Contains(r.stderr, onlyOne) {
			t.Error(r)
		}
	})
	t.Run("what was printed is flushed", func(t *testing.T) {
		if r := execute(deadline, nil, checked(program, "basic")...); r.status != 1 || !strings.Contains(r.stdout, "last words of rank 2") {
			t.Error(r)
		}
	})
	t.Run("a normal run hides them", func(t *testing.T) {
		for _, name := range []string{"basic", "changed", "unfinished", "unreceived", "head_to_head", "root_ahead"} {
			output(t, mpirun, "-n", "3", program, name)
		}
	})
	t.Run("all ranks or none", func(t *testing.T) {
		r := execute(deadline, nil, mpirun, "-n", "1", program, ":", "-n", "2", "-env", "TUTTI_CHECK", "on", program)
		if r.status <= 0 || !strings.Contains(r.stderr, "of check") {
			t.Error(r)
		}
	})
}

func TestCheckFortran(t *testing.T) {
	need(t, "gfortran")
	const source = "fortran/mistakes.f90"
	program := t.TempDir() + "/program"
	output(t, tree+"/bin/mpifort", "-g", "-o", program, "testdata/"+source)
	mistakes{
		"types":    {otherTypes, "rank 1: MPI_Isend at @send sends 2 MPI_INTEGER", "rank 2: MPI_Recv at @receive expects 4 MPI_REAL"},
		"root":     {"about the root", "rank 2: MPI_Bcast at @root with root 1"},
		"conflict": {conflict, "MPI_Put at @put writes bytes 0 to 3 of rank 0's part", onlyOne},
		"freed":    {freedMemory, "MPI_Win_create at @create", "free at @deallocate", onlyOne},
	}.findAll(t, placesIn(t, source), checked(program)...)
}

func TestCheckGo(t *testing.T) {
	mistakes{
		"types":      {otherTypes, "rank 0: mpi.Isend at @send sends 2 MPI_INT64_T", "rank 1: mpi.Recv at @receive expects 2 MPI_DOUBLE"},
		"changed":    {changed, "rank 1: mpi.Isend at @send", "mpi.Wait finds"},
		"unfinished": {unfinished, "rank 1: mpi.Isend at @send", "rank 1: mpi.Main at @main"},
		"buffering":  {needsBuffering, "in mpi.Send at @buffering", onlyOne},
		"conflict":   {conflict, "mpi.Put at @put writes bytes 0 to 7 of rank 0's part", onlyOne},
		"origin":     {changedOrigin, "rank 1: mpi.Put at @put", onlyOne},
		"operation":  {"about the operation", "rank 1: mpi.Allreduce at @reduce reduces 1 MPI_DOUBLE by MPI_MAX"},
	}.findAll(t, placesIn(t, "gomistakes/main.go"), checked(build(t, "./testdata/gomistakes"))...)
}

func TestCheckPassesCorrectPrograms(t *testing.T) {
	t.Run("passive.c", func(t *testing.T) { jobOver(t, []string{"--check"}, 3, compile(t, "passive.c")) })
	for _, s := range suites {
		t.Run(s.source, func(t *testing.T) {
			program := compile(t, s.source)
			allFinish(1)(t, execute(deadline, []string{"TUTTI_CHECK=on"}, program))
			jobOver(t, []string{"--check"}, 5, program)
			jobOver(t, append([]string{"--check"}, overTCP...), 2, program)
			for _, flags := range s.variants {
				if len(flags) == 1 && strings.HasPrefix(flags[0], "-DFORM") {
					jobOver(t, []string{"--check"}, 3, compile(t, s.source, flags...))
				}
			}
		})
	}
}

func TestCheckNamesPythonLines(t *testing.T) {
	places, command := placesIn(t, "mistaken.py"), checked(testTool(t, "conda/bin/python"), "testdata/mistaken.py")
	r := isolated(t, nil, command...)
	for _, piece := range []string{"rank 1: MPI_Allreduce at @loop reduces", "rank 1: MPI_Allreduce at @thread reduces", "check: 2 findings"} {
		if r.status != 1 || !strings.Contains(r.stderr, places(piece)) {
			t.Errorf("want a failure with %q, got %v", places(piece), r)
		}
	}
	if r := isolated(t, nil, append(command, "correctly")...); r.status != 0 || r.stderr != "" {
		t.Error(r)
	}
}
