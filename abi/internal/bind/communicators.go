package bind

import (
	"sync/atomic"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/group"
	"github.com/tutti-mpi/tutti/internal/raw"
)

func (c *call) CommRank(comm *handle.Comm) (int, error)           { return comm.Rank, nil }
func (c *call) CommSize(comm *handle.Comm) (int, error)           { return comm.Size(), nil }
func (c *call) CommGroup(comm *handle.Comm) (*group.Group, error) { return comm.Group(), nil }

// No function makes an intercommunicator.
func (c *call) CommTestInter(*handle.Comm) (bool, error) { return false, nil }

func (c *call) CommCompare(a, b *handle.Comm) (int, error) {
	relation := a.Group().Compare(b.Group())
	if relation == group.Ident && a != b {
		return handle.MPI_CONGRUENT, nil
	}
	return int(relation), nil
}

func (c *call) CommDup(comm *handle.Comm) (*core.Comm, error) { return comm.Dup(c.Caller) }

func (c *call) CommDupWithInfo(comm *handle.Comm, _ hints) (*core.Comm, error) {
	return comm.Dup(c.Caller)
}

func (c *call) CommSplit(comm *handle.Comm, color, key int) (*core.Comm, error) {
	return comm.Split(color, key, c.Caller)
}

func (c *call) CommSplitType(comm *handle.Comm, splitType, key int, _ hints) (*core.Comm, error) {
	switch splitType {
	case handle.MPI_COMM_TYPE_SHARED:
		return comm.SplitShared(true, key, c.Caller)
	// With no hint to guide it, or no finer level to find, a split gives MPI_COMM_NULL.
	case handle.MPI_UNDEFINED, handle.MPI_COMM_TYPE_HW_GUIDED, handle.MPI_COMM_TYPE_RESOURCE_GUIDED, handle.MPI_COMM_TYPE_HW_UNGUIDED:
		return comm.SplitShared(false, key, c.Caller)
	}
	return nil, fault.New(fault.Arg, "split_type is %d, which is not one of the MPI_COMM_TYPE_ constants", splitType)
}

func (c *call) CommCreate(comm *handle.Comm, g *group.Group) (*core.Comm, error) {
	return comm.Create(g, c.Caller)
}

func (c *call) CommCreateGroup(comm *handle.Comm, g *group.Group, tag int) (*core.Comm, error) {
	return comm.CreateGroup(g, tag, c.Caller)
}

func (c *call) CommCreateFromGroup(g *group.Group, label string, _ hints, e *handle.Errhandler) (*core.Comm, error) {
	if err := suits(e, &commKind); err != nil {
		return nil, err
	}
	c.object, c.handler = handle.MPI_COMM_NULL, e
	return process().CreateFromGroup(g, label, c.Caller)
}

func (c *call) CommFree(comm *handle.Comm) error {
	h := handle.Handle(comm.Owner)
	lastHandlers.Store(h, comm.Errhandler.Load())
	return commKind.kept(h)
}

func (c *call) CommSetName(comm *handle.Comm, name string) error { return setName(&comm.Label, name) }

func (c *call) CommGetName(comm *handle.Comm) (string, int, error) { return getName(&comm.Label, "") }

// The values of the predefined attributes. Programs keep their addresses.
var (
	tagUB         int32 = core.MaxTag
	host          int32 = handle.MPI_PROC_NULL
	inputOutput   int32 = handle.MPI_ANY_SOURCE
	wtimeIsGlobal int32
	lastUsedCode  int32 = handle.MPI_ERR_LASTCODE
	appNum        int32
)

func (c *call) CommGetAttr(_ *handle.Comm, key int, result uintptr) (bool, error) {
	var value *int32
	switch key {
	case handle.MPI_TAG_UB:
		value = &tagUB
	case handle.MPI_HOST:
		value = &host
	case handle.MPI_IO:
		value = &inputOutput
	case handle.MPI_WTIME_IS_GLOBAL:
		value = &wtimeIsGlobal
	case handle.MPI_LASTUSEDCODE:
		value = &lastUsedCode
	case handle.MPI_APPNUM:
		if launcher := process().Launcher; launcher != nil {
			n, err := launcher.AppNum()
			if err != nil || n < 0 {
				return false, err
			}
			atomic.StoreInt32(&appNum, int32(n))
		}
		value = &appNum
	case handle.MPI_UNIVERSE_SIZE:
		return false, nil // a job cannot grow
	default:
		return false, fault.New(fault.Keyval, "comm_keyval is %d, which is no key of a communicator's attribute", key)
	}
	*raw.At[uintptr](result) = raw.Addr(value)
	return true, nil
}
