package file

import (
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/engine"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/raw"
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
func (a *aggregator) transfer(orders []order, stage, window uintptr, lo int) (err error) {
	write, started, at := a.job.Write, make([]core.Request, len(orders)), stage
	for i, o := range orders {
		mode := core.Receive
		if !write {
			mode = core.Standard
			to := at
			for s := range o.strides(lo) {
				s.Gather(to, window)
				to += uintptr(s.Size())
			}
		}
		if started[i], err = a.team.Begin(mode, o.rank, engine.Bytes(at, o.n), a.stage); err != nil {
			return err
		}
		at += uintptr(o.n)
	}
	if err := a.team.Await(started...); err != nil || !write {
		return err
	}
	for _, o := range orders {
		for s := range o.strides(lo) {
			s.Scatter(window, stage)
			a.covered.add(s)
			stage += uintptr(s.Size())
		}
	}
	return nil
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
