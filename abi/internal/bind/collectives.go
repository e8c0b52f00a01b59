package bind

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
)

// run makes a collective call in whichever form the stub has set.
func (c *call) run(comm *handle.Comm, a core.Arguments) (err error) {
	if program.HasMemoryChecker() {
		c.declareCollective(comm, &a)
	}
	a.Caller = c.Caller
	if c.form == blocking {
		return comm.Collective(&a)
	}
	c.started, err = handleOf(comm.StartCollective(a, core.Launch{Persistent: c.form == persistent}))
	return err
}

// runV is the same as run, for a v-collective or a neighborhood collective.
func (c *call) runV(comm *handle.Comm, a core.VectorArguments) (err error) {
	if program.HasMemoryChecker() {
		declareV(comm, &a)
	}
	a.Caller = c.Caller
	if c.form == blocking {
		return comm.VectorCollective(&a)
	}
	c.started, err = handleOf(comm.StartVectorCollective(a, core.Launch{Persistent: c.form == persistent}))
	return err
}

func (c *call) Barrier(comm *handle.Comm) error {
	return c.run(comm, core.Arguments{Kind: plan.Barrier})
}

func (c *call) Bcast(buffer uintptr, count int, t *handle.Datatype, root int, comm *handle.Comm) error {
	return c.run(comm, core.Arguments{Kind: plan.Bcast, Recv: region(buffer, count, t), Root: root})
}

func (c *call) gatherOrScatter(kind plan.Kind, sendbuf uintptr, sendcount int, sendtype *handle.Datatype,
	recvbuf uintptr, recvcount int, recvtype *handle.Datatype, root int, comm *handle.Comm) error {
	return c.run(comm, core.Arguments{Kind: kind, Send: region(sendbuf, sendcount, sendtype), Recv: region(recvbuf, recvcount, recvtype), Root: root})
}

// exchange serves MPI_Allgather and MPI_Alltoall.
func (c *call) exchange(kind plan.Kind, sendbuf uintptr, sendcount int, sendtype *handle.Datatype,
	recvbuf uintptr, recvcount int, recvtype *handle.Datatype, comm *handle.Comm) error {
	return c.gatherOrScatter(kind, sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, 0, comm)
}

func (c *call) reduce(kind plan.Kind, sendbuf, recvbuf uintptr, count int, t *handle.Datatype, op *handle.Op, root int, comm *handle.Comm) error {
	return c.run(comm, core.Arguments{Kind: kind, Send: region(sendbuf, count, t), Recv: region(recvbuf, count, t), Root: root, Op: c.operator(op, t)})
}

func (c *call) reduceWithoutRoot(kind plan.Kind, sendbuf, recvbuf uintptr, count int, t *handle.Datatype, op *handle.Op, comm *handle.Comm) error {
	return c.reduce(kind, sendbuf, recvbuf, count, t, op, 0, comm)
}

// A collective is with all of its communicator's ranks, or only with the neighbors in its topology.
const withAll, withNeighbors = false, true

func (c *call) vCollective(comm *handle.Comm, kind plan.Kind, neighbors bool, send, recv core.Regions, root int) error {
	return c.runV(comm, core.VectorArguments{Kind: kind, Send: send, Recv: recv, Root: root, Neighbors: neighbors})
}

// The next three functions describe a buffer with one count, with a count and a displacement for
// each peer, and with a datatype for each peer too.

func oneCount(buf uintptr, count int, t *handle.Datatype) core.Regions {
	return core.Regions{Region: region(buf, count, t)}
}

func vBuffer(buf uintptr, counts, displs []int, t *handle.Datatype) core.Regions {
	return core.Regions{Region: region(buf, 0, t), Counts: counts, Displs: displs}
}

func wBuffer(buf uintptr, counts, displs []int, types []*handle.Datatype) core.Regions {
	return core.Regions{Region: core.Region{Addr: buf}, Counts: counts, Displs: displs, Types: convert(types, typeOf)}
}

func (c *call) Gatherv(sendbuf uintptr, sendcount int, sendtype *handle.Datatype,
	recvbuf uintptr, recvcounts, rdispls []int, recvtype *handle.Datatype, root int, comm *handle.Comm) error {
	return c.vCollective(comm, plan.Gatherv, withAll, oneCount(sendbuf, sendcount, sendtype), vBuffer(recvbuf, recvcounts, rdispls, recvtype), root)
}

func (c *call) Scatterv(sendbuf uintptr, sendcounts, sdispls []int, sendtype *handle.Datatype,
	recvbuf uintptr, recvcount int, recvtype *handle.Datatype, root int, comm *handle.Comm) error {
	return c.vCollective(comm, plan.Scatterv, withAll, vBuffer(sendbuf, sendcounts, sdispls, sendtype), oneCount(recvbuf, recvcount, recvtype), root)
}

func (c *call) allgatherv(neighbors bool, sendbuf uintptr, sendcount int, sendtype *handle.Datatype,
	recvbuf uintptr, recvcounts, rdispls []int, recvtype *handle.Datatype, comm *handle.Comm) error {
	return c.vCollective(comm, plan.Allgatherv, neighbors, oneCount(sendbuf, sendcount, sendtype), vBuffer(recvbuf, recvcounts, rdispls, recvtype), 0)
}

func (c *call) alltoallv(neighbors bool, sendbuf uintptr, sendcounts, sdispls []int, sendtype *handle.Datatype,
	recvbuf uintptr, recvcounts, rdispls []int, recvtype *handle.Datatype, comm *handle.Comm) error {
	return c.vCollective(comm, plan.Alltoallv, neighbors, vBuffer(sendbuf, sendcounts, sdispls, sendtype), vBuffer(recvbuf, recvcounts, rdispls, recvtype), 0)
}

func (c *call) alltoallw(neighbors bool, sendbuf uintptr, sendcounts, sdispls []int, sendtypes []*handle.Datatype,
	recvbuf uintptr, recvcounts, rdispls []int, recvtypes []*handle.Datatype, comm *handle.Comm) error {
	return c.vCollective(comm, plan.Alltoallv, neighbors, wBuffer(sendbuf, sendcounts, sdispls, sendtypes), wBuffer(recvbuf, recvcounts, rdispls, recvtypes), 0)
}

func (c *call) ReduceScatter(sendbuf, recvbuf uintptr, counts []int, t *handle.Datatype, op *handle.Op, comm *handle.Comm) error {
	return c.runV(comm, core.VectorArguments{
		Kind: plan.ReduceScatter, Send: vBuffer(sendbuf, counts, nil, t), Recv: oneCount(recvbuf, 0, t), Op: c.operator(op, t),
	})
}

// neighborExchange serves MPI_Neighbor_allgather and MPI_Neighbor_alltoall.
func (c *call) neighborExchange(kind plan.Kind, sendbuf uintptr, sendcount int, sendtype *handle.Datatype,
	recvbuf uintptr, recvcount int, recvtype *handle.Datatype, comm *handle.Comm) error {
	return c.vCollective(comm, kind, withNeighbors, oneCount(sendbuf, sendcount, sendtype), oneCount(recvbuf, recvcount, recvtype), 0)
}
