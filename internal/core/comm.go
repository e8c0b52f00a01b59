package core

import (
	"cmp"
	"encoding/binary"
	"hash/fnv"
	"runtime"
	"slices"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/group"
	"github.com/tutti-mpi/tutti/internal/rt/match"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Undefined is MPI_UNDEFINED.
const Undefined = group.Undefined

// A context is made by one member, from its world rank and a count, so it needs
// no parent communicator and no agreement, and is never used again. Messages left
// on a freed communicator therefore match nothing.
const (
	worldContext  = match.WorldContext
	selfContext   = match.SelfContext
	leaderContext = 1 << 62 // turns a context into one for the leaders of MPI_Intercomm_create
	hashedContext = 1 << 63 // marks a context that is a hash or random, and so was not made by counting
)

func (p *Process) newContext() uint64 { return p.Engine.Contexts.Next() }

// Comm is a communicator. Its requests go on after it has been released or forgotten.
type Comm struct {
	engine.Comm
	p       *Process
	group   *group.Group
	inter   *inter
	Session *Session // the session that it comes from, or nil for MPI_Init's
	Checks  uint32   // how many consistency checks the Checker has started on it

	mixed      bool // it has dynamic peers
	needsPeers bool // it is mixed, and has not been released

	registered    bool // the engine knows its members
	unregistering runtime.Cleanup

	// For its collectives:
	planner   *planner          // nil until needed
	tunings   []*tuning         // not a map, which would cost a short-lived communicator a tenth of its time
	forced    *forcedAlgorithms // or nil for the process's
	segments  segmentState
	sequences *sequences // nil until needed
	pinned    bool
	arrivals  *arrivalLog // nil until its first batch
}

// newComm takes the engine's lock.
func (p *Process) newComm(context uint64, g *group.Group) *Comm {
	c := p.newBareComm(context, g)
	c.countDynamicPeers()
	p.unlessHalted(c.register)
	return c
}

// newBareComm makes a communicator without telling Worlds of its dynamic peers, or the engine of its members.
func (p *Process) newBareComm(context uint64, g *group.Group) *Comm {
	c := &Comm{p: p}
	c.setGroup(context, g)
	return c
}

func (c *Comm) setGroup(context uint64, g *group.Group) {
	c.Context, c.Rank, c.Members, c.Peers, c.group = context, g.Rank(c.p.Peer()), g.Size(), g.Peers(), g
}

// NewSelf returns a new communicator of this rank alone.
func (p *Process) NewSelf() *Comm { return p.newComm(p.newContext(), p.selfGroup()) }

// Process returns the rank that the communicator belongs to.
func (c *Comm) Process() *Process { return c.p }

// Size returns the number of ranks, in an intercommunicator those of the local group.
func (c *Comm) Size() int { return c.Members }

// Group returns the members.
func (c *Comm) Group() *group.Group { return c.group }

// Release frees what a communicator holds for its collectives, sooner than the garbage collector would. If
// further collectives follow on it, all its ranks must have released it.
func (c *Comm) Release() {
	whole := c.Whole()
	c.p.unlessHalted(func() {
		whole.unregister()
		whole.releasePeers()
		whole.releaseSegments()
		whole.closeArrivalLog()
		whole.ForgetPlans()
		whole.tunings = nil
		c.pin()
	})
}

// proposeContext returns the arguments of a broadcast that leaves one new context in the word, on all ranks.
func (c *Comm) proposeContext(caller uintptr) ([]int64, Arguments) {
	word, region := HeapWords(1)
	word[0] = int64(c.newContext())
	return word, Arguments{Kind: plan.Bcast, Recv: region, Caller: caller}
}

func (c *Comm) agreeOnContext(caller uintptr) (uint64, error) {
	word, a := c.proposeContext(caller)
	err := c.Whole().Collective(&a)
	return uint64(word[0]), err
}

// withContext returns a communicator with the same groups and topology, in another context.
func (c *Comm) withContext(context uint64) *Comm {
	if c.inter != nil {
		return c.p.NewInter(context, c.group, c.inter.remote)
	}
	made := c.p.newComm(context, c.group)
	made.planner = c.planner
	made.Topology = c.Topology
	return made
}

// Dup returns a communicator of the same groups and topology.
func (c *Comm) Dup(caller uintptr) (*Comm, error) {
	context, err := c.agreeOnContext(caller)
	if err != nil {
		return nil, err
	}
	return c.withContext(context), nil
}

// StartDup starts a Dup. The communicator may be used once the request is complete.
func (c *Comm) StartDup(caller uintptr) (*Comm, Request, error) {
	word, a := c.proposeContext(caller)
	made := c.withContext(uint64(word[0]))
	q, err := c.Whole().StartCollective(&a, Nonblocking, Kept{word})
	if err != nil {
		return nil, q, err
	}
	return made, q, c.p.withRequest(&q, func(r *engine.Request) error {
		r.Owner = c.Owner
		hooks := c.p.HooksOf(r)
		finish := hooks.Finish
		hooks.Finish = func() {
			if context := uint64(word[0]); made.Context != context && !r.Status.Failed() {
				made.unregister()
				made.Context, made.Whole().Context = context, context
				made.register()
			}
			if finish != nil {
				finish()
			}
		}
		c.p.Manage(r, hooks)
		return nil
	})
}

// Create returns a communicator of g, or nil on a rank outside it. All of c
// calls it; ranks may give different groups if those are disjoint.
func (c *Comm) Create(g *group.Group, caller uintptr) (*Comm, error) {
	if err := c.checkSubset(g); err != nil {
		return nil, err
	}
	rank := g.Rank(c.p.Peer())
	if c.inter != nil { // each side must learn the other's choice
		return c.Split(min(rank, 0), rank, caller)
	}
	context, err := c.agreeOnContext(caller)
	if err != nil || rank == Undefined {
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

// CreateGroup returns a communicator of g, and is called by the members of g alone. Calls that overlap in time must
// differ in tag.
func (c *Comm) CreateGroup(g *group.Group, tag int, caller uintptr) (*Comm, error) {
	if err := cmp.Or(c.NeedIntra(), c.checkSubset(g), checkTag(&engine.Transfer{Tag: tag})); err != nil {
		return nil, err
	}
	label := binary.LittleEndian.AppendUint64(nil, c.Context)
	defer runtime.KeepAlive(c)
	return c.p.createFromGroup(g, string(binary.LittleEndian.AppendUint64(label, uint64(tag))), &c.Comm, caller)
}

// CreateFromGroup returns a communicator of g, or nil on a rank outside it. The
// members call it with the same label; calls that overlap in time differ in it.
func (p *Process) CreateFromGroup(g *group.Group, label string, caller uintptr) (*Comm, error) {
	return p.createFromGroup(g, label, nil, caller)
}

// createFromGroup fails if parent, which may be nil, is revoked.
func (p *Process) createFromGroup(g *group.Group, label string, parent *engine.Comm, caller uintptr) (*Comm, error) {
	if g.Rank(p.Peer()) == Undefined {
		return nil, nil
	}
	h := fnv.New64a()
	h.Write([]byte(label))
	if err := binary.Write(h, binary.LittleEndian, p.namesOf(g)); err != nil {
		return nil, err
	}
	temporary := p.newComm(h.Sum64()<<1|hashedContext, g)
	temporary.segments = segmentsNever
	temporary.Logged, temporary.Parent = -1, raw.RefTo(parent)
	defer temporary.Release()
	return temporary.Dup(caller)
}

// Split returns a communicator of the ranks that give the same color, ordered by
// key, or nil if the color is Undefined.
func (c *Comm) Split(color, key int, caller uintptr) (*Comm, error) {
	if color < 0 && color != Undefined {
		return nil, fault.New(fault.Arg, "the color is %d; it must not be negative, unless it is MPI_UNDEFINED", color)
	}
	const width = 3
	whole := c.Whole()
	all, region := HeapWords(width * whole.Size())
	copy(all[width*whole.Rank:], []int64{int64(color), int64(key), int64(c.newContext())})
	region.Count = width
	err := whole.Collective(&Arguments{Kind: plan.Allgather, Send: Region{Addr: InPlace}, Recv: region, Caller: caller})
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
		return c.p.NewInter(context, g.Intersection(c.group), remote), nil
	}
	return nil, nil
}

// SplitShared splits a communicator into groups that can share memory. A rank that does not join gets nil.
func (c *Comm) SplitShared(join bool, key int, caller uintptr) (*Comm, error) {
	color := Undefined
	if join && c.Mixed() {
		color = slices.IndexFunc(c.Whole().Peers, func(peer int32) bool { return slices.Contains(c.p.placement.Members, peer) })
	} else if join {
		color = int(c.p.placement.Members[0])
	}
	return c.Split(color, key, caller)
}
