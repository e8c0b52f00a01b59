package file

import (
	"cmp"
	"slices"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
)

// team is a file's ranks in one collective call.
type team struct {
	core.Team
	f *File
}

// join starts a blocking collective, after those that do not block.
func (f *File) join(caller uintptr) (team, error) {
	return team{core.Team{Comm: f.comm, Caller: caller}, f}, f.comm.Process().Drain(&f.collectives)
}

// joinIdle is join, after all that does not block.
func (f *File) joinIdle(caller uintptr) (team, error) {
	t, err := f.join(caller)
	return t, cmp.Or(err, f.comm.Process().Drain(&f.independents))
}

// agree waits for all ranks, and fails if any has. It raises each word to the largest that a rank gives.
func (t team) agree(own error, words ...*int) error {
	all := []int64{int64(t.f.verdictOf(own))}
	for _, word := range words {
		all = append(all, int64(*word))
	}
	all, err := t.Combine(plan.Allreduce, reduce.Max, all...)
	if err != nil {
		return err
	}
	for i, word := range words {
		*word = int(all[1+i])
	}
	return t.f.errorOf(verdict(all[0]), own)
}

// agreeOn is agree, and also fails unless all ranks give the same value, which what names.
func (t team) agreeOn(what string, value int, own error, words ...*int) error {
	most, least := value, ^value
	if err := t.agree(own, append(words, &most, &least)...); err != nil || most == ^least {
		return err
	}
	return fault.New(fault.NotSame, "the ranks that share %q give %s from %d to %d", t.f.name, what, ^least, most)
}

// lead has the first rank do something for all.
func (t team) lead(do func() error, words ...*int) error {
	if t.Rank == 0 {
		return t.agree(do(), words...)
	}
	return t.agree(nil, words...)
}

// gather waits for all ranks, fails if any has, and returns the numbers that each gives.
func (t team) gather(own error, numbers ...int64) ([][]int64, error) {
	all, err := t.Combine(plan.Allgather, 0, append(numbers, int64(t.f.verdictOf(own)))...)
	if err != nil {
		return nil, err
	}
	rows, worst := slices.Collect(slices.Chunk(all, len(numbers)+1)), verdict(0)
	for _, row := range rows {
		worst = max(worst, verdict(row[len(numbers)]))
	}
	return rows, t.f.errorOf(worst, own)
}

func truth(b bool) int {
	if b {
		return 1
	}
	return 0
}
