package check

import (
	"strings"

	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
)

// Form says how a collective is called.
type Form uint8

// The forms.
const (
	Blocking Form = iota
	Immediate
	Persistent
)

// Card describes one rank's call of a collective or, after Merge, those of several.
// It holds no pointer, so it can be sent.
type Card struct {
	Kind      plan.Kind
	Form      Form
	Neighbors bool
	name      [48]byte

	Idle    bool      // the root is MPI_PROC_NULL, so the rest does not count
	HasRoot bool      // false until a rank of an intercommunicator has said MPI_ROOT
	Op      reduce.Op // 0 for a user's, since functions cannot be compared between processes
	Root    int
	Data    Digest
	Shares  uint64 // a hash of MPI_Reduce_scatter's counts

	// Differs is set once two calls have disagreed. The text then has both.
	Differs Difference
	length  int
	text    [1200]byte
}

// Difference is what two calls disagree about.
type Difference uint8

// The differences, gravest first.
const (
	None Difference = iota
	OtherCall
	OtherRoot
	OtherOp
	OtherSize
	OtherTypes
	OtherShares
)

func (d Difference) String() string {
	return [...]string{"nothing", "order", "root", "operation", "size", "types", "counts"}[d]
}

// SetName records the function that the program called, such as "MPI_Bcast" or "mpi.Bcast".
func (c *Card) SetName(name string) { copy(c.name[:], name) }

// Say sets the words in which a report describes the call.
func (c *Card) Say(text string) { c.length = copy(c.text[:], text) }

// Text returns those words.
func (c *Card) Text() string { return strings.ToValidUTF8(string(c.text[:c.length]), "") }

// Merge makes c stand for other's calls too.
func (c *Card) Merge(other *Card) {
	hasRoot := c.HasRoot || other.HasRoot
	switch differs := c.compare(other); {
	case c.Differs != None:
	case other.Differs != None:
		*c = *other
	case differs != None:
		c.Differs = differs
		c.Say(c.Text() + "\n" + other.Text())
	case c.Idle || c.Data.Untyped && !other.Idle && !other.Data.Untyped: // keep the one that rules out more
		*c = *other
	}
	c.HasRoot = hasRoot
}

func (c *Card) compare(other *Card) Difference {
	// Names tell MPI_Comm_dup from the broadcast that it makes, but Go's are not C's.
	sameDoor := c.name[0] == other.name[0]
	switch {
	case c.Kind != other.Kind || c.Form != other.Form || c.Neighbors != other.Neighbors || sameDoor && c.name != other.name:
		return OtherCall
	case c.Idle || other.Idle:
		return None
	case c.Root != other.Root:
		return OtherRoot
	case c.Op != other.Op:
		return OtherOp
	case c.Data.Bytes != other.Data.Bytes:
		return OtherSize
	case c.Data.Hash != other.Data.Hash && !c.Data.Untyped && !other.Data.Untyped:
		return OtherTypes
	case c.Shares != other.Shares:
		return OtherShares
	}
	return None
}
