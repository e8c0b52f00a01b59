package launch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/machine"
)

// process describes one rank to the node that starts it.
type process struct {
	rank      int
	path, dir string
	argv      []string
	env       []string // shared by the ranks of a program
	ownEnv    []string
	ownFiles  map[int]int // the agent's descriptors, by the number that each has in the rank
	start     int         // the CPU to start on
	bound     []int       // nil for every allowed CPU
}

// room is what a machine has for ranks.
type room struct {
	allowed []int
	seats   []seat
	full    int // how many ranks fill it
}

func (j *Job) survey() (r room, err error) {
	r.allowed, err = machine.Allowed()
	if err != nil {
		return r, fmt.Errorf("reading the allowed CPUs: %w", err)
	}
	r.seats, r.full, err = seating(machine.Topology{Root: os.DirFS("/"), CPUs: r.allowed}, j.values.BindTo, j.values.MapBy)
	return r, err
}

// defaultRanks is how many ranks fill the machine, within its CPU quota.
func (j *Job) defaultRanks(r room) int {
	if quota := machine.QuotaCPUs(); quota > 0 && j.values.MapBy.PerPart == 0 {
		r.full = min(r.full, quota/max(1, j.values.MapBy.PE))
	}
	return max(1, r.full)
}

// layout works out this machine's ranks, given what those of each program have
// in common, and the lines of --report-bindings.
func (j *Job) layout(r room, programs []process, share pmi.Share) (all []process, report []string, err error) {
	if err := cmp.Or(checkDescriptors(len(share.Ranks)), reserveThreads(0, len(share.Ranks))); err != nil {
		return nil, nil, err
	}
	for i, number := range share.Ranks {
		rank, s := programs[share.Apps[i]], r.seats[i%len(r.seats)]
		rank.rank, rank.start, rank.bound, rank.ownEnv = number, s.start, s.bound, rankVariables(share, i)
		all = append(all, rank)
	}
	if j.values.Placement {
		shareCPUs(machine.Topology{Root: os.DirFS("/"), CPUs: r.allowed}, all)
	}
	sleepWhenIdle(r.allowed, all, share.Spawned)
	for i := range all {
		rank, start := &all[i], "starts anywhere"
		if j.values.Placement && len(all) > 1 { // lone ranks of separate jobs would all pile on one CPU
			rank.ownEnv = append(rank.ownEnv, machine.HintVariable+"="+strconv.Itoa(rank.start))
			start = "starts on CPU " + strconv.Itoa(rank.start)
		}
		if j.values.ReportBindings {
			limit := "not bound: may use " + machine.List(r.allowed)
			if rank.bound != nil {
				limit = "bound to " + machine.List(rank.bound)
			}
			report = append(report, fmt.Sprintf("rank %d %s, %s", rank.rank, start, limit))
		}
	}
	return all, report, nil
}

// resolve returns what the ranks of a program have in common.
func (j *Job) resolve(p program) (rank process, err error) {
	rank.argv = p.argv
	var moved []string
	if p.dir != "" {
		if err := unix.Access(p.dir+"/.", unix.X_OK); err != nil {
			return rank, fault.New(fault.Arg, "-wdir %s: %v", p.dir, err)
		}
		rank.dir, err = filepath.Abs(p.dir)
		if err != nil {
			return rank, err
		}
		moved = []string{"PWD=" + rank.dir}
	}
	rank.env = slices.DeleteFunc(merge(j.inherited, moved, j.global, p.env, j.flagged), func(entry string) bool {
		return slices.Contains(ofEnclosingJob, nameOf(entry))
	})
	rank.env, err = lineBuffered(rank.env)
	if err != nil {
		return rank, err
	}
	rank.path, err = findProgram(p.argv[0], rank.dir, lookup(rank.env)("PATH"))
	if err != nil {
		return rank, err
	}
	rank.env, err = swap(throughValgrind(rank), rank.env, j.values.Swap)
	if err != nil {
		return rank, &startError{p.argv[0], err}
	}
	return rank, nil
}

// startError says why a program cannot be run.
type startError struct {
	program string
	cause   error
}

func (e *startError) Error() string {
	text := "cannot run " + e.program + ": " + e.cause.Error()
	if errors.Is(e.cause, unix.EAGAIN) {
		text += ": raise ulimit -u"
	}
	return text
}

// status follows the shell.
func (e *startError) status() int {
	if errors.Is(e.cause, fs.ErrNotExist) {
		return statusNotFound
	}
	return statusCannotRun
}

// findProgram looks along the ranks' PATH for a bare name, then in their working
// directory, then in the launcher's. It returns a path that holds in dir.
func findProgram(name, dir, path string) (string, error) {
	var places []string
	if !strings.Contains(name, "/") {
		places = filepath.SplitList(path)
	}
	var candidates []string
	for _, place := range append(places, "") {
		file := name
		if place != "" {
			file = place + "/" + name
		}
		if dir != "" && !filepath.IsAbs(file) {
			file = dir + "/" + file
		}
		candidates = append(candidates, file)
	}
	if here, err := os.Getwd(); err == nil && dir != "" && !filepath.IsAbs(name) {
		candidates = append(candidates, here+"/"+name)
	}
	var cause error = unix.ENOENT
	for _, file := range candidates {
		if info, err := os.Stat(file); err == nil && info.IsDir() {
			cause = unix.EISDIR
		} else if err == nil {
			cause = unix.Access(file, unix.X_OK)
			if cause == nil {
				return file, nil
			}
		}
	}
	return "", &startError{name, cause}
}
