package measure

import (
	"bytes"
	"cmp"
	"math"
	"os"
	"slices"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
)

// memoryShare is the part of a rank's share of the memory that one buffer may
// take. There are two, and some algorithms need as much again for themselves.
const memoryShare = 8

// job is one rank's view of a run. Every rank gets the same times, and so makes the same decisions.
type job struct {
	Config
	emit        func(Event)
	rank, ranks int
	// Neither forcing an algorithm nor the run's own talk may disturb the tuner that is measured.
	tuned, forced, control *core.Comm

	members       []member
	room          int // the bytes that a buffer may hold
	rootRoom      int // and that one rank may take to gather the operands of a reduction
	send, receive []byte
	loaded        *workload // whose data the send buffer holds
	trials        map[Case]*trial
	ballot        [2]float64
}

// member is what a rank tells the others about itself.
type member struct {
	host   [64]byte // Linux's limit
	node   int64    // the first rank on its node
	memory int64    // bytes available on its host
}

func join(world *core.Comm, c Config, memory int64, emit func(Event)) (*job, error) {
	if world.Size() < 2 {
		return nil, fault.New(fault.Arg, "tutti bench needs at least 2 ranks, and has 1")
	}
	j := &job{Config: c, emit: emit, rank: world.Rank, ranks: world.Size(), tuned: world, trials: map[Case]*trial{}}
	var err error
	j.forced, err = world.Dup(0)
	if err != nil {
		return nil, err
	}
	j.control, err = j.forced.Dup(0)
	if err != nil {
		return nil, err
	}
	if err := j.meet(memory); err != nil {
		return nil, err
	}

	var hosts []Host
	numbers := map[[64]byte]int{}
	for _, m := range j.members {
		if _, seen := numbers[m.host]; !seen {
			numbers[m.host], hosts = len(hosts), append(hosts, Host{Name: string(bytes.TrimRight(m.host[:], "\x00"))})
		}
		hosts[numbers[m.host]].Ranks++
	}
	j.room, j.rootRoom = min(c.Max, 1<<40)*max(j.ranks, windowMessages), math.MaxInt
	for _, m := range j.members {
		j.room = min(j.room, int(m.memory)/hosts[numbers[m.host]].Ranks/memoryShare)
		j.rootRoom = min(j.rootRoom, int(m.memory)/memoryShare)
	}
	// Pages that are never touched cost nothing. The extra is for padding, and to see overruns in.
	j.send, j.receive = make([]byte, j.room+j.ranks+lineBytes), make([]byte, j.room+j.ranks+lineBytes)
	emit(Event{Hosts: hosts})
	return j, nil
}

// meet fills in the members.
func (j *job) meet(memory int64) error {
	node, err := j.control.SplitShared(true, j.rank, 0)
	host, hostErr := os.Hostname()
	if err := cmp.Or(err, hostErr); err != nil {
		return err
	}
	j.members = make([]member, j.ranks)
	me := &j.members[j.rank]
	me.node, me.memory = int64(node.Group().Peers()[0]), memory
	copy(me.host[:], host)
	all := core.Region{Addr: raw.Addr(&j.members[0]), Count: int(unsafe.Sizeof(*me)), Type: datatype.Byte}
	return j.control.Collective(&core.Arguments{Kind: plan.Allgather, Send: core.Region{Addr: core.InPlace}, Recv: all})
}

// partner returns the rank that rank 0 does point to point with, or 0 if there is none.
func (j *job) partner(op *operation) int {
	if op.pair == nil {
		return 0
	}
	return 1 + slices.IndexFunc(j.members[1:], func(m member) bool { return (m.node != j.members[0].node) == op.network })
}

// agree returns the longest of the ranks' times, and the highest rank that has seen wrong data or -1.
func (j *job) agree(seconds float64, wrong bool) (float64, int, error) {
	j.ballot = [2]float64{seconds, -1}
	if wrong {
		j.ballot[1] = float64(j.rank)
	}
	both := core.Region{Addr: raw.Addr(&j.ballot), Count: len(j.ballot), Type: datatype.Double}
	inPlace := core.Region{Addr: core.InPlace, Count: both.Count, Type: both.Type}
	err := j.control.Collective(&core.Arguments{Kind: plan.Allreduce, Send: inPlace, Recv: both, Op: core.Op{Predefined: reduce.Max}})
	return j.ballot[0], int(j.ballot[1]), err
}
