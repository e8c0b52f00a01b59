package file

import (
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// aggregator moves windows between the file and the ranks.
type aggregator struct {
	job           *job
	team          team
	window, stage *scratch // as in the file, and as in messages
	covered       coverage
	failure       error // of the file, which is then left alone
}

// serve fills the orders for one window. It fails only if the ranks cannot talk.
func (a *aggregator) serve(orders []order) error {
	if len(orders) == 0 {
		return nil
	}
	lo, hi, write := orders[0].lo, 0, a.job.Write
	for _, o := range orders {
		lo, hi = min(lo, o.lo), max(hi, o.hi)
	}
	window := a.window.room(hi - lo)
	if write {
		a.covered.reset(hi - lo)
	} else {
		a.access(lo, hi, func() error { return a.move(window, lo, hi) })
	}
	// Orders may overlap, so all of them at once could take a window for each rank.
	for len(orders) > 0 {
		bytes := 0
		batch := orders[:leading(orders, func(o order) bool {
			fits := bytes == 0 || bytes+o.n <= max(a.job.hints.window, leastWindow)
			bytes += o.n * truth(fits)
			return fits
		})]
		if err := a.transfer(batch, a.stage.room(bytes), window, lo); err != nil {
			return err
		}
		orders = orders[len(batch):]
	}
	if write {
		a.access(lo, hi, func() error {
			for from, to := range a.covered.runs {
				if err := a.move(window+uintptr(from), lo+from, lo+to); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return nil
}

// transfer moves parcels between the ranks and a window that starts at lo, by way of the stage.
func (a *aggregator) transfer(orders []order, stage, window uintptr, lo int) error {
	j, mode := a.job, core.Standard
	if j.Write {
		mode = core.Receive
	}
	var started []core.Request
	places := make([]uintptr, len(orders))
	for i, o := range orders {
		places[i], stage = stage, stage+uintptr(o.n)
		if j.atHand(a.team, o.rank) {
			places[i] = j.memory.Addr + uintptr(j.memory.Type.TrueLB()+o.position-j.position)
		}
		if !j.Write {
			a.copy(o, places[i], window, lo)
		}
		if !j.atHand(a.team, o.rank) {
			q, err := a.team.Begin(mode, o.rank, engine.Bytes(places[i], o.n), a.stage)
			if err != nil {
				return err
			}
			started = append(started, q)
		}
	}
	err := a.team.Await(started...)
	for i := 0; i < len(orders) && j.Write && err == nil; i++ {
		a.copy(orders[i], places[i], window, lo)
	}
	return err
}

// atHand reports whether the rank's parcels for another need no message, since that is itself and they are in one piece.
func (j *job) atHand(t team, rank int) bool {
	return rank == t.Rank && j.memory.Type.Dense(j.memory.Count)
}

// copy copies a parcel between its bytes at addr and a window that starts at lo.
func (a *aggregator) copy(o order, addr, window uintptr, lo int) {
	for s := range o.strides(lo) {
		if a.job.Write {
			s.Scatter(window, addr)
			a.covered.add(s)
		} else {
			s.Gather(addr, window)
		}
		addr += uintptr(s.Size())
	}
}

func (a *aggregator) access(lo, hi int, do func() error) {
	if a.failure == nil {
		a.failure = a.job.f.guarded(false, a.job.Write, lo, hi, do)
	}
}

// move moves bytes [lo, hi) of the file to or from addr.
func (a *aggregator) move(addr uintptr, lo, hi int) error {
	f := a.job.f
	n, err := f.move(a.job.Write, raw.Bytes(addr, hi-lo), lo)
	if err == nil && n < hi-lo {
		return fault.New(fault.IO, "%q ends at byte %d, and reached at least %d when the read began", f.name, lo+n, hi)
	}
	return err
}
