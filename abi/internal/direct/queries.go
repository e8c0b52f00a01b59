package direct

import (
	"syscall"
	"unsafe"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// A query reads the rank's own tables. It takes no lock and changes nothing,
// so it can also be answered in a forked child, or in a signal handler that has interrupted a call.

func mpiCommRank(args *commRankArgs) bool {
	c := lookupComm(args.Comm)
	return c != nil && store(args.Rank, 4, c.Rank)
}

func mpiCommSize(args *commSizeArgs) bool {
	c := lookupComm(args.Comm)
	return c != nil && store(args.Size, 4, c.Members)
}

func mpiCommTestInter(args *commTestInterArgs) bool {
	c := handle.Comms.Lookup(args.Comm)
	return c != nil && storeBool(args.Flag, c.IsInter)
}

func mpiCommRemoteSize(args *commRemoteSizeArgs) bool {
	c := handle.Comms.Lookup(args.Comm)
	return c != nil && c.IsInter && store(args.Size, 4, len(c.Peers))
}

func mpiCommGetName(args *commGetNameArgs) bool {
	c := handle.Comms.Lookup(args.Comm)
	if c == nil || args.CommName == 0 {
		return false
	}
	n := 0
	if name := c.Label.Load(); name != nil {
		n = min(len(*name), handle.MPI_MAX_OBJECT_NAME-1)
		raw.Copy(args.CommName, raw.Addr(unsafe.StringData(*name)), n)
	}
	*raw.Index[byte](args.CommName, n) = 0
	return store(args.Resultlen, 4, n)
}

func mpiGroupSize(args *groupSizeArgs) bool {
	g := handle.Groups.Lookup(args.Group)
	return g != nil && store(args.Size, 4, g.Size)
}

func mpiGroupRank(args *groupRankArgs) bool {
	g := handle.Groups.Lookup(args.Group)
	return g != nil && store(args.Rank, 4, g.Rank)
}

func mpiQueryThread(args *queryThreadArgs) bool { return store(args.Provided, 4, handle.ThreadLevel) }

// rankPID tells the rank from its forked children.
var rankPID uintptr

// mpiIsThreadMain takes the thread of a forked child, which starts with only one, for the main thread.
func mpiIsThreadMain(args *isThreadMainArgs) bool {
	pid, _, _ := syscall.RawSyscall6(syscall.SYS_GETPID, 0, 0, 0, 0, 0, 0)
	tid, _, _ := syscall.RawSyscall6(syscall.SYS_GETTID, 0, 0, 0, 0, 0, 0)
	return storeBool(args.Flag, pid != rankPID || int(tid) == handle.MainThread)
}

func mpiGetCount(args *getCountArgs) bool {
	status, t := statusAt(args.Status, 0), handle.Datatypes.Lookup(args.Datatype)
	return status != nil && t != nil && store(args.Count, args.CountSize(), status.Count(t.Type))
}

func mpiTypeSize(args *typeSizeArgs) bool {
	t := handle.Datatypes.Lookup(args.Datatype)
	return t != nil && store(args.Size, args.CountSize(), t.Size())
}

func mpiTypeGetExtent(args *typeGetExtentArgs) bool {
	t := handle.Datatypes.Lookup(args.Datatype)
	return t != nil && store(args.Lb, 8, t.LB()) && store(args.Extent, 8, t.Extent())
}

func mpiTypeGetTrueExtent(args *typeGetTrueExtentArgs) bool {
	t := handle.Datatypes.Lookup(args.Datatype)
	return t != nil && store(args.TrueLb, 8, t.TrueLB()) && store(args.TrueExtent, 8, t.TrueExtent())
}

// mpiTypeGetEnvelope answers only for predefined datatypes, which libraries ask about in their inner loops.
func mpiTypeGetEnvelope(args *typeGetEnvelopeArgs) bool {
	t := handle.Datatypes.Lookup(args.Datatype)
	return t != nil && t.Predefined() && store(args.NumIntegers, 4, 0) && store(args.NumAddresses, 4, 0) &&
		store(args.NumDatatypes, 4, 0) && store(args.Combiner, 4, handle.MPI_COMBINER_NAMED)
}
