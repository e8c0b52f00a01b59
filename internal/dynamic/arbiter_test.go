package dynamic

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
)

// cutJob is several worlds whose ranks are all in one communicator, and take each other world to be on another host.
// A process's number is its rank there, and rises with the time at which it started.
type cutJob struct {
	sessions []*core.Session
	merged   []*core.Comm
	gone     []atomic.Bool
	killing  sync.WaitGroup
}

func newCutJob(t *testing.T, sizes []int) *cutJob {
	j := new(cutJob)
	for _, size := range sizes {
		first := len(j.sessions)
		for _, s := range openTolerantWorld(t, size) {
			number, a := len(j.sessions), &Of(s.World.Process()).arbiter
			a.started, a.exit = int64(number), func(core.PeerName) { j.kill(number) }
			j.sessions, j.merged = append(j.sessions, s), append(j.merged, s.World)
		}
		if first > 0 {
			j.mergeFrom(t, first)
		}
	}
	j.gone = make([]atomic.Bool, len(j.sessions))
	for i := range j.sessions {
		table := j.table(i)
		table.mu.Lock()
		for _, p := range table.all {
			p.Host++
		}
		table.mu.Unlock()
	}
	t.Cleanup(j.killing.Wait)
	return j
}

// mergeFrom adds the world of the processes from first on.
func (j *cutJob) mergeFrom(t *testing.T, first int) {
	port, err := Of(j.sessions[0].World.Process()).OpenPort()
	if err != nil {
		t.Fatal(err)
	}
	onEach(t, j.sessions, func(i int, s *core.Session) error {
		connect := Of(s.World.Process()).Connect
		if i < first {
			connect = Of(s.World.Process()).Accept
		}
		inter, err := connect(j.merged[i], port, "", 0, 0)
		if err == nil {
			j.merged[i], err = inter.Merge(i >= first, 0)
		}
		return err
	})
	if t.Failed() {
		t.FailNow()
	}
}

func (j *cutJob) table(i int) *peerTable { return Of(j.sessions[i].World.Process()).peers }

// kill does not wait, since its caller may hold the engine's lock.
func (j *cutJob) kill(i int) {
	if !j.gone[i].Swap(true) {
		j.killing.Go(func() { kill(j.sessions[i].World.Process()) })
	}
}

// lose makes one process give up its connection to another, as after a silence.
func (j *cutJob) lose(i, other int) {
	j.table(i).engine.Net.Disconnect(int(j.merged[i].Peers[other]), errors.New("cut"))
}

// shrinkTo returns the numbers of the members once they are so many. It never revokes, so each must hear of each death.
func shrinkTo(c *core.Comm, size int) (members []int, err error) {
	whole := c.Group()
	for c.Size() > size {
		if err := c.Barrier(0); err == nil {
			continue
		} else if !errors.Is(err, fault.ProcFailed) {
			return nil, err
		}
		if c, err = c.Shrink(0); err != nil {
			return nil, err
		}
	}
	for _, peer := range c.Peers {
		members = append(members, whole.Rank(peer))
	}
	return members, c.Barrier(0)
}

func TestSurvivorsAgreeAfterLossesBetweenWorlds(t *testing.T) {
	for name, c := range map[string]struct {
		sizes     []int
		losses    [][2]int // who loses whom
		deaths    []int
		survivors []int
	}{
		"one link":               {[]int{3, 3}, [][2]int{{0, 4}, {4, 0}}, nil, []int{0, 1, 2, 3, 5}},
		"only the older notices": {[]int{3, 3}, [][2]int{{1, 3}}, nil, []int{0, 1, 2, 4, 5}},
		"only the other notices": {[]int{3, 3}, [][2]int{{3, 1}}, nil, []int{0, 1, 2, 4, 5}},
		"the root and its child": {[]int{1, 4}, [][2]int{{0, 1}, {1, 0}}, nil, []int{0, 2, 3, 4}},
		"one from all the older": {[]int{3, 3}, [][2]int{{3, 0}, {3, 1}, {3, 2}, {0, 3}, {1, 3}, {2, 3}}, nil, []int{0, 1, 2, 4, 5}},
		"a third world between":  {[]int{1, 1, 1}, [][2]int{{0, 1}, {1, 0}}, nil, []int{0, 2}},
		"a death":                {[]int{3, 3}, nil, []int{0}, []int{1, 2, 3, 4, 5}},
		"a whole world's death":  {[]int{3, 2, 1}, nil, []int{0, 1, 2}, []int{3, 4, 5}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel() // a finalize waits for the next tick of the peers that have finished theirs
			j := newCutJob(t, c.sizes)
			for _, loss := range c.losses {
				j.lose(loss[0], loss[1])
			}
			for _, i := range c.deaths {
				j.kill(i)
			}
			onEach(t, j.sessions, func(i int, s *core.Session) error {
				members, err := shrinkTo(j.merged[i], len(c.survivors))
				switch survives := slices.Contains(c.survivors, i); {
				case survives == j.gone[i].Load():
					return fmt.Errorf("want it to survive: %v; it has %v, %w", survives, members, err)
				case !survives:
					return nil
				case err == nil && !slices.Equal(members, c.survivors):
					return fmt.Errorf("goes on with %v", members)
				}
				return cmp.Or(err, s.Finalize(0))
			})
		})
	}
}

// The only witness has ended its sessions, and so shares no communicator with the rank of its world that must exit.
func TestAnIdleWitnessStillSettlesACut(t *testing.T) {
	j := newCutJob(t, []int{1, 2})
	witness := j.sessions[2].World.Process()
	if err := witness.Locked(func() error { return witness.Engine.Net.CloseAll(false, true) }); err != nil {
		t.Fatal(err)
	}
	j.lose(1, 0)
	err := j.merged[1].Barrier(0)
	if !j.gone[1].Load() || j.gone[0].Load() {
		t.Errorf("the younger has exited: %t, with %v; the older has: %t", j.gone[1].Load(), err, j.gone[0].Load())
	}
}
