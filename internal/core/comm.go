package core

import (
	"cmp"
	"encoding/binary"
	"hash/fnv"
	"runtime"
	"slices"

	"github.com/tutti-mpi/tutti/internal/coll"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/group"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/shmcoll"
	"github.com/tutti-mpi/tutti/internal/topo"
)

// Undefined is MPI_UNDEFINED.
const Undefined = group.Undefined

// A context is made by one member, from its world rank and a count, so it needs
// no parent communicator and no agreement, and is never used again. Messages left
// on a freed communicator therefore match nothing.
const (
	worldContext   = engine.WorldContext
	selfContext    = engine.SelfContext
	asideContext   = 1 << 62 // turns a context into one in which leaders can talk unheard
	meetingContext = 1 << 63 // marks one that is a hash, under which a group agrees on its own
)

func (p *Process) newContext() uint64 { return engine.NewContext(p.rank, p.contexts.Add(1)) }

// Comm is a communicator. Freeing one is forgetting it: its requests go on.
type Comm struct {
	engine.Comm
	p        *Process
	Topology *topo.Topology // or nil
	group    *group.Group
	inter    *inter
	Session  *Session // that it comes from, unless that is MPI_Init's
	Buffer   SendBuffer

	mixed, counted bool // it has guests; and they are needed for it

	// For its collectives:
	spread  *coll.Layout // nil until needed
	tunings map[tuningKey]*tuning
	forced  *forcedAlgorithms // or nil for the process's
	shelves shelfState
	offers  *agreement
	board   *shmcoll.View
	cleanup runtime.Cleanup // retires the board
	journal *journal        // from its first batch on
	audits  uint32          // that the checker has started
}

func (p *Process) newComm(context uint64, g *group.Group) *Comm {
	c := p.bareComm(context, g)
	if p.hasGuests(g) {
		c.mix()
	}
	return c
}

func (p *Process) bareComm(context uint64, g *group.Group) *Comm {
	return &Comm{Comm: engine.Comm{Context: context, Rank: g.Rank(p.Peer()), Members: g.Size(), Peers: g.Peers()}, p: p, group: g}
}

// Process returns the rank that the communicator belongs to.
func (c *Comm) Process() *Process { return c.p }

// Size returns the number of ranks, in an intercommunicator those of the local group.
func (c *Comm) Size() int { return c.Members }

// Group returns the members.
func (c *Comm) Group() *group.Group { return c.group }

// words returns n integers on the heap, and their region, which is good while they are alive.
//
//go:noinline
func words(n int) ([]int64, buffer.Region) {
	v := make([]int64, n)
	return v, buffer.Region{Addr: raw.Addr(&v[0]), Count: n, Type: datatype.Int64}
}

// offerContext returns a broadcast that leaves one new context in the word on all ranks.
func (c *Comm) offerContext(caller uintptr) ([]int64, Arguments) {
	word, region := words(1)
	word[0] = int64(c.newContext())
	return word, Arguments{Kind: plan.Bcast, Recv: region, Caller: caller}
}

func (c *Comm) agreeOnContext(caller uintptr) (uint64, error) {
	word, a := c.offerContext(caller)
	err := c.whole().Collective(&a)
	return uint64(word[0]), err
}

// twin returns a communicator like c, in another context.
func (c *Comm) twin(context uint64) *Comm {
	if c.inter != nil {
		return c.p.newInter(context, c.group, c.inter.remote)
	}
	made := c.p.newComm(context, c.group)
	made.Topology = c.Topology
	return made
}

// Dup returns a communicator of the same groups and topology.
func (c *Comm) Dup(caller uintptr) (*Comm, error) {
	context, err := c.agreeOnContext(caller)
	if err != nil {
		return nil, err
	}
	return c.twin(context), nil
}

// StartDup is Dup without the wait. The communicator may be used once the request is complete.
func (c *Comm) StartDup(caller uintptr) (*Comm, Request, error) {
	word, a := c.offerContext(caller)
	made := c.twin(uint64(word[0]))
	q, err := c.launchOrCheck(&a, Launch{}, func(o *operation) error { return c.whole().describe(&a, o) }, func() {
		made.Context, made.whole().Context = uint64(word[0]), uint64(word[0])
	})
	return made, q, err
}

// Create returns a communicator of g, or nil on a rank outside it. All of c
// calls it; ranks may give different groups if those are disjoint.
func (c *Comm) Create(g *group.Group, caller uintptr) (*Comm, error) {
	if err := c.checkSubset(g); err != nil {
		return nil, err
	}
	if rank := g.Rank(c.p.Peer()); c.inter != nil { // each side must learn the other's choice
		return c.Split(min(rank, 0), rank, caller)
	}
	context, err := c.agreeOnContext(caller)
	if err != nil || g.Rank(c.p.Peer()) == Undefined {
		return nil, err
	}
	return c.p.newComm(context, g), nil
}

func (c *Comm) checkSubset(g *group.Group) error {
	if g == c.group {
		return nil
	}
	for rank, peer := range g.Peers() {
		if c.group.Rank(peer) == Undefined {
			return fault.New(fault.Group, "rank %d of the group is not in the communicator", rank)
		}
	}
	return nil
}

// CreateGroup is Create called by the members of g alone. Calls that overlap in time differ in tag.
func (c *Comm) CreateGroup(g *group.Group, tag int, caller uintptr) (*Comm, error) {
	if err := cmp.Or(c.NeedIntra(), c.checkSubset(g), checkTag(&engine.Transfer{Tag: tag})); err != nil {
		return nil, err
	}
	label := binary.LittleEndian.AppendUint64(nil, c.Context)
	return c.p.CreateFromGroup(g, string(binary.LittleEndian.AppendUint64(label, uint64(tag))), caller)
}

// CreateFromGroup returns a communicator of g, or nil on a rank outside it. The
// members call it with the same label; calls that overlap in time differ in it.
func (p *Process) CreateFromGroup(g *group.Group, label string, caller uintptr) (*Comm, error) {
	if g.Rank(p.Peer()) == Undefined {
		return nil, nil
	}
	h := fnv.New64a()
	h.Write([]byte(label))
	if err := binary.Write(h, binary.LittleEndian, p.namesOf(g)); err != nil {
		return nil, err
	}
	meeting := p.newComm(h.Sum64()<<1|meetingContext, g)
	meeting.shelves, meeting.Logged = shelvesNone, -1
	defer meeting.Release()
	return meeting.Dup(caller)
}

// Split returns a communicator of the ranks that give the same color, ordered by
// key, or nil if the color is Undefined.
func (c *Comm) Split(color, key int, caller uintptr) (*Comm, error) {
	if color < 0 && color != Undefined {
		return nil, fault.New(fault.Arg, "the color is %d; it must not be negative, unless it is MPI_UNDEFINED", color)
	}
	const width = 3
	whole := c.whole()
	all, region := words(width * whole.Size())
	copy(all[width*whole.Rank:], []int64{int64(color), int64(key), int64(c.newContext())})
	region.Count = width
	err := whole.Collective(&Arguments{Kind: plan.Allgather, Send: buffer.Region{Addr: InPlace}, Recv: region, Caller: caller})
	if err != nil || color == Undefined {
		return nil, err
	}
	var ranks []int
	for rank := range whole.Size() {
		if all[width*rank] == int64(color) {
			ranks = append(ranks, rank)
		}
	}
	slices.SortStableFunc(ranks, func(a, b int) int { return cmp.Compare(all[width*a+1], all[width*b+1]) })
	g, err := whole.group.Incl(ranks)
	if err != nil {
		return nil, err
	}
	context := uint64(all[width*ranks[0]+2])
	if c.inter == nil {
		return c.p.newComm(context, g), nil
	}
	if remote := g.Difference(c.group); remote.Size() > 0 {
		return c.p.newInter(context, g.Intersection(c.group), remote), nil
	}
	return nil, nil
}

// SplitShared is Split by the ranks that can share memory; a rank that does not join gets nil.
func (c *Comm) SplitShared(join bool, key int, caller uintptr) (*Comm, error) {
	color := Undefined
	if join && c.Mixed() {
		color = c.firstOf(func(peer int32) bool { return slices.Contains(c.p.place.Members, peer) })
	} else if join {
		color = int(c.p.place.Members[0])
	}
	return c.Split(color, key, caller)
}
