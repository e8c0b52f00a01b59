package bind

import (
	"math"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// gauge is what a handle of a performance variable stands for: a tool's own view of a counter.
type gauge struct {
	*counter
	peers   []int32 // if it is bound to a communicator
	running bool
	values  []int64 // as of when the counter was at marks
	marks   []int64
}

// experiment is a session of performance variables: its gauges, by their handles.
type experiment map[int]*gauge

// allGauges is MPI_T_PVAR_ALL_HANDLES.
const allGauges = 1

// update brings the values up to now. The ledger is read without the engine's lock, a word at a time.
func (g *gauge) update() {
	p := process()
	if p == nil || !p.Counted() {
		return
	}
	l := p.Engine.Counters()
	for i := range g.values {
		var now int64
		if g.ofRank != nil {
			now = g.ofRank(l)
		} else if peer := int(g.peers[i]); peer < l.Header().Ranks {
			now = g.ofPeer(l.Traffic(peer))
		}
		if g.running {
			g.values[i] += now - g.marks[i]
		}
		g.marks[i] = now
	}
}

func (c *call) TPvarSessionCreate() (int, error) { return newToken(&experiment{}), nil }

func experimentOf(token int) (*experiment, error) {
	if s, err := fromToken[experiment](token); err == nil {
		return s, nil
	}
	return nil, fault.ToolInvalidSession
}

func (c *call) TPvarSessionFree(session int) error {
	_, err := experimentOf(session)
	if err == nil {
		delete(tools.tokens, session)
	}
	return err
}

func (c *call) TPvarHandleAlloc(session, index int, object uintptr) (token, count int, err error) {
	s, err := experimentOf(session)
	if err != nil {
		return 0, 0, err
	}
	k, err := listed(tools.counters, index)
	if err != nil {
		return 0, 0, err
	}
	g := &gauge{counter: k, running: k.continuous()}
	count = 1
	if k.ofPeer != nil {
		comm := handle.Comms.Lookup(c.loadHandle(arg{word: int(object)}))
		if comm == nil {
			return 0, 0, fault.ToolInvalid
		}
		g.peers, count = comm.Peers, len(comm.Peers)
	}
	if err := startCounting(); err != nil {
		return 0, 0, err
	}
	g.values, g.marks, token = make([]int64, count), make([]int64, count), unusedToken()
	(*s)[token] = g
	return token, count, nil
}

// withGauge does something to a gauge, once that is up to date.
func withGauge(session, token int, do func(*gauge) error) error {
	s, err := experimentOf(session)
	if err != nil {
		return err
	}
	g := (*s)[token]
	if g == nil {
		return fault.ToolInvalidHandle
	}
	g.update()
	return do(g)
}

// changeGauges changes a gauge that is not continuous, or all those of a session.
func changeGauges(session, token int, refusal error, change func(*gauge)) error {
	if s, err := experimentOf(session); err == nil && token == allGauges {
		for token := range *s {
			_ = changeGauges(session, token, nil, change) // it passes over those that would refuse
		}
		return nil
	}
	return withGauge(session, token, func(g *gauge) error {
		if g.continuous() {
			return refusal
		}
		change(g)
		return nil
	})
}

func (c *call) TPvarHandleFree(session, token int) error {
	return withGauge(session, token, func(*gauge) error {
		s, err := experimentOf(session)
		delete(*s, token)
		return err
	})
}

func (c *call) TPvarStart(session, token int) error {
	return changeGauges(session, token, fault.ToolNoStartStop, func(g *gauge) { g.running = true })
}

func (c *call) TPvarStop(session, token int) error {
	return changeGauges(session, token, fault.ToolNoStartStop, func(g *gauge) { g.running = false })
}

func (c *call) TPvarReset(session, token int) error {
	return changeGauges(session, token, fault.ToolNoWrite, func(g *gauge) { clear(g.values) })
}

func (g *gauge) read(to uintptr) {
	declare(written, to, 8*len(g.values))
	for i, value := range g.values {
		if g.timer() {
			*raw.Index[float64](to, i) = float64(value) / 1e9
		} else {
			*raw.Index[int64](to, i) = value
		}
	}
}

func (c *call) TPvarRead(session, token int, to uintptr) error {
	return withGauge(session, token, func(g *gauge) error {
		g.read(to)
		return nil
	})
}

func (c *call) TPvarReadreset(session, token int, to uintptr) error {
	return withGauge(session, token, func(g *gauge) error {
		if g.continuous() {
			return fault.ToolNoWrite
		}
		g.read(to)
		clear(g.values)
		return nil
	})
}

func (c *call) TPvarWrite(session, token int, from uintptr) error {
	return withGauge(session, token, func(g *gauge) error {
		if g.continuous() {
			return fault.ToolNoWrite
		}
		declare(read, from, 8*len(g.values))
		for i := range g.values {
			g.values[i] = *raw.Index[int64](from, i)
			if g.timer() {
				g.values[i] = int64(math.Round(*raw.Index[float64](from, i) * 1e9))
			}
		}
		return nil
	})
}
