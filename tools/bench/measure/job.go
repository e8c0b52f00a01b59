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

// memoryDivisor divides a rank's share of the memory to give the limit for one buffer.
// There are two buffers, and some algorithms need as much again for themselves.
const memoryDivisor = 8

// job is one rank's view of a run. Every rank gets the same times, and so makes the same decisions.
type job struct {
	Config
	emit        func(Event)
	rank, ranks int
	// Forced algorithms and the run's own coordination have separate communicators, so that they do not disturb the tuner.
	tuned, forced, control *core.Comm

	members       []member
	bufferLimit   int // the bytes that a buffer may hold
	operandLimit  int // the bytes that one rank may use to gather the operands of a reduction
	send, receive []byte
	loaded        *workload // the workload whose data is in the send buffer
	trials        map[Case]*trial
	agreeBuffer   [2]float64 // agree's buffer, which must not be on a stack

	// err is the first error of a trial. From then on batches call nothing, and their times mean nothing.
	err error
}

// member is what a rank tells the others about itself.
type member struct {
	host   [64]byte // Linux's limit
	node   int64    // the first rank on its node
	memory int64    // bytes available on its host
}

// newJob sets up the communicators and buffers of a run. It is collective.
func newJob(world *core.Comm, c Config, memory int64, emit func(Event)) (*job, error) {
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
	if err := j.exchangeMembers(memory); err != nil {
		return nil, err
	}

	var hosts []Host
	numbers := map[[64]byte]int{}
	for _, m := range j.members {
		if _, seen := numbers[m.host]; !seen {
			numbers[m.host] = len(hosts)
			hosts = append(hosts, Host{Name: string(bytes.TrimRight(m.host[:], "\x00"))})
		}
		hosts[numbers[m.host]].Ranks++
	}
	j.bufferLimit = min(c.Max, 1<<40) * max(j.ranks, windowMessages)
	j.operandLimit = math.MaxInt
	for _, m := range j.members {
		j.bufferLimit = min(j.bufferLimit, int(m.memory)/hosts[numbers[m.host]].Ranks/memoryDivisor)
		j.operandLimit = min(j.operandLimit, int(m.memory)/memoryDivisor)
	}
	// Pages that are never touched cost nothing. The extra is for padding, and to detect overruns.
	j.send, j.receive = make([]byte, j.bufferLimit+j.ranks+lineBytes), make([]byte, j.bufferLimit+j.ranks+lineBytes)
	emit(Event{Hosts: hosts})
	return j, nil
}

// exchangeMembers fills in j.members, with an allgather.
func (j *job) exchangeMembers(memory int64) error {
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
	j.agreeBuffer = [2]float64{seconds, -1}
	if wrong {
		j.agreeBuffer[1] = float64(j.rank)
	}
	both := core.Region{Addr: raw.Addr(&j.agreeBuffer), Count: len(j.agreeBuffer), Type: datatype.Double}
	inPlace := core.Region{Addr: core.InPlace, Count: both.Count, Type: both.Type}
	err := j.control.Collective(&core.Arguments{Kind: plan.Allreduce, Send: inPlace, Recv: both, Op: core.Op{Predefined: reduce.Max}})
	return j.agreeBuffer[0], int(j.agreeBuffer[1]), err
}
