package file

import (
	"cmp"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// What a seek counts from. The numbers are MPICH's.
const (
	FromStart   = 600
	FromCurrent = 602
	FromEnd     = 604
)

// target returns the offset that a seek leads to, from a pointer.
func (f *File) target(v *view, pointer, offset, whence int) (from int, err error) {
	switch whence {
	case FromStart:
	case FromCurrent:
		from = pointer
	case FromEnd:
		from, err = f.end(v)
	default:
		err = fault.New(fault.Arg, "whence is %d, which is not one of the MPI_SEEK_ constants", whence)
	}
	if err == nil {
		_, err = v.position(from+offset, 0)
	}
	return from + offset, err
}

// SetPosition moves the individual pointer.
func (f *File) SetPosition(offset, whence int) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	to, err := f.target(f.setup.view, f.pointer, offset, whence)
	if err = cmp.Or(f.seekable(), err); err == nil {
		f.pointer = to
	}
	return err
}

// Position returns the individual pointer.
func (f *File) Position() (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.pointer, f.seekable()
}

// sharedPointer is a rank's knowledge of the shared pointer, which is the base plus all that the ranks have
// taken in independent calls. The counter has that sum. A collective adds it up afresh, and changes only the base.
type sharedPointer struct {
	base  int // the same on all ranks
	taken int // by this one
}

func (f *File) sharedState() sharedPointer {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.shared
}

func (f *File) rebase(base int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.shared.base = base
}

// take moves the shared pointer on, and returns where it was.
func (f *File) take(etypes int) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	before, err := f.counter.add(etypes)
	if err == nil {
		f.shared.taken += etypes
	}
	return f.shared.base + before, err
}

// SharedPosition returns the shared pointer.
func (f *File) SharedPosition() (int, error) { return f.take(0) }

// takeInOrder is take for each rank in turn.
func (t team) takeInOrder(etypes int, own error) (int, error) {
	s := t.f.sharedState()
	all, err := t.gather(own, int64(s.taken), int64(etypes))
	if err != nil {
		return 0, err
	}
	offset := s.base
	for rank, its := range all {
		offset += int(its[0]) + int(its[1])*truth(rank < t.Rank)
		s.base += int(its[1])
	}
	t.f.rebase(s.base)
	return offset, nil
}

// SetSharedPosition moves the shared pointer. It is collective.
func (f *File) SetSharedPosition(offset, whence int, caller uintptr) error {
	t, err := f.join(caller)
	if err = cmp.Or(err, f.seekable()); err != nil {
		return err
	}
	pointer, err := t.takeInOrder(0, nil)
	if err != nil {
		return err
	}
	// No rank goes on to write until all have seen where the file ends.
	to, err := f.target(f.current().view, pointer, offset, whence)
	if err = t.agreeOn("positions", to, err); err == nil {
		f.rebase(f.sharedState().base + to - pointer)
	}
	return err
}
