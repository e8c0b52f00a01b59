package mpi

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

// Status describes a message that was received or probed. For a send only Cancelled has a meaning.
type Status struct {
	Source, Tag int
	// Count is the number of elements, or Undefined if the message is not a whole number of them.
	Count     int
	Cancelled bool
}

func statusOf(s core.Status, e *element) Status {
	return Status{Source: int(s.Source), Tag: int(s.Tag), Count: e.count(s.Bytes), Cancelled: s.Cancelled}
}

// envelope describes a transfer for its error messages.
type envelope struct {
	call      string
	mode      core.Mode
	rank, tag int
}

// collectiveMode is the mode of a collective's envelope, which has no rank or tag.
const collectiveMode = core.Buffered + 1

func envelopeOf(call string, t *core.Transfer) envelope { return envelope{call, t.Mode, t.Rank, t.Tag} }

// failed wraps err with the call's name. If a wait was interrupted, as by a context, it adds what
// the wait was for.
func (v envelope) failed(err error) error {
	if _, isFault := errors.AsType[*fault.Error](err); isFault || err == nil || v.mode == collectiveMode {
		return named(v.call, err)
	}
	direction, rank, tag := "to", "rank "+strconv.Itoa(v.rank), "tag "+strconv.Itoa(v.tag)
	if v.mode == core.Receive {
		direction = "from"
	}
	if v.rank == AnySource {
		rank = "any rank"
	}
	if v.tag == AnyTag {
		tag = "any tag"
	}
	return named(v.call, fmt.Errorf("%s %s with %s: %w", direction, rank, tag, err))
}

// completed reports whether a transfer that returned err is over.
func completed(s core.Status, err error) bool { return err == nil || s.Failure == engine.SizeMismatch }

// ended converts the core's result of a transfer to this package's.
func (c *Comm) ended(v envelope, e *element, s core.Status, err error) (Status, error) {
	if !completed(s, err) {
		return Status{}, v.failed(err)
	}
	if v.mode == collectiveMode {
		c.raceAcquireAll()
		if e != nil { // a file access
			return statusOf(s, e), nil
		}
		return Status{Source: AnySource, Tag: AnyTag}, named(v.call, err)
	}
	status := statusOf(s, e)
	if v.mode == core.Synchronous {
		c.raceAcquire(v.rank)
	} else {
		c.raceAcquire(status.Source)
	}
	if err == nil && status.Count == Undefined {
		err = fault.New(fault.Type, "rank %d sent %d bytes with tag %d, which is not a whole number of %s, of %d bytes each",
			s.Source, s.Bytes, s.Tag, e.name, e.datatype.Size())
	}
	return status, named(v.call, err)
}
