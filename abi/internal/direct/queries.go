package direct

import (
	"syscall"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/gocall"
)

// A query reads the rank's own tables. It takes no lock and changes none of them,
// so it can also be answered in a forked child, or in a signal handler that has interrupted a call.

func (c *Call) CommRank(comm *handle.Comm) (int, error)       { return comm.Rank, nil }
func (c *Call) CommSize(comm *handle.Comm) (int, error)       { return comm.Members, nil }
func (c *Call) CommTestInter(comm *handle.Comm) (bool, error) { return comm.IsInter, nil }

func (c *Call) CommRemoteSize(comm *handle.Comm) (int, error) {
	if !comm.IsInter {
		return 0, gocall.Errorf(fault.Comm, "it is not an intercommunicator")
	}
	return len(comm.Peers), nil
}

func (c *Call) CommGetName(comm *handle.Comm) (string, int, error) {
	if comm == nil {
		return named(nil, "MPI_COMM_NULL")
	}
	return named(comm.Label.Load(), "")
}

// named returns an object's label, or else its default name, cut to fit; and the length of that.
func named(label *string, name string) (string, int, error) {
	if label != nil {
		name = *label
	}
	n := min(len(name), handle.MPI_MAX_OBJECT_NAME-1)
	return name[:n], n, nil
}

func (c *Call) GroupSize(g *handle.Group) (int, error) { return g.Size, nil }
func (c *Call) GroupRank(g *handle.Group) (int, error) { return g.Rank, nil }

func (c *Call) QueryThread() (int, error) { return handle.ThreadLevel, nil }

// rankPID tells the rank from its forked children.
var rankPID uintptr

// IsThreadMain can ask the kernel, since a call from C stays on the thread that made it.
// It takes the thread of a forked child, which starts with only one, for the main thread.
func (c *Call) IsThreadMain() (bool, error) {
	if tid, _, _ := syscall.RawSyscall6(syscall.SYS_GETTID, 0, 0, 0, 0, 0, 0); int(tid) == handle.MainThread {
		return true, nil
	}
	pid, _, _ := syscall.RawSyscall6(syscall.SYS_GETPID, 0, 0, 0, 0, 0, 0)
	return pid != rankPID, nil
}

func (c *Call) GetCount(s *handle.Status, t *handle.Datatype) (int, error) {
	return s.Count(t.Type), nil
}

func (c *Call) TypeSize(t *handle.Datatype) (int, error) { return t.Size(), nil }

func (c *Call) TypeGetExtent(t *handle.Datatype) (int, int, error) { return t.LB(), t.Extent(), nil }

func (c *Call) TypeGetTrueExtent(t *handle.Datatype) (int, int, error) {
	return t.TrueLB(), t.TrueExtent(), nil
}

func (c *Call) TypeGetEnvelopeC(t *handle.Datatype) (integers, addresses, large, types, combiner int, err error) {
	e := t.Envelope()
	return e.Integers, e.Addresses, e.Large, len(t.Parts), e.Combiner, nil
}

func (c *Call) TypeGetEnvelope(t *handle.Datatype) (integers, addresses, types, combiner int, err error) {
	e := t.Envelope()
	return e.Integers, e.Addresses, len(t.Parts), e.Combiner, t.NeedSmall()
}
