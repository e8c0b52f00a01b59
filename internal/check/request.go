package check

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

// request is what the checker knows of one of the program's requests.
type request struct {
	k           *checker
	r           *engine.Request
	site        string
	on          *core.Comm
	t           *core.Transfer // nil for a collective
	cancellable bool           // the program has a handle for it

	order            uint64        // of its latest start, among all starts
	inputs           []core.Region // the send buffers, which must not change until it is complete
	sum              uint64        // of the inputs, at its latest start
	sender           *request      // the send that those inputs belong to, if this is the receive of an exchange
	record           *sendRecord   // of the message that a receive has matched
	freed, cancelled bool
}

func (q *request) receives() bool { return q.t != nil && q.t.Mode == core.Receive }
func (q *request) sends() bool    { return q.t != nil && q.t.Mode != core.Receive }

// String says what the request does, as in "rank 0: MPI_Send at a.c:9 sends 4 MPI_INT to rank 1 with tag 7".
func (q *request) String() string {
	if q.t == nil {
		return q.site
	}
	rank, tag := "any rank", "any tag"
	if q.t.Rank >= 0 {
		rank = fmt.Sprint("rank ", q.on.Peers[q.t.Rank])
	} else if q.t.Rank == core.ProcNull {
		rank = "MPI_PROC_NULL"
	}
	if q.t.Tag != core.AnyTag {
		tag = fmt.Sprint("tag ", q.t.Tag)
	}
	switch {
	case q.t.Buffer.Type == nil:
		return fmt.Sprintf("%s takes a message from %s with %s", q.site, rank, tag)
	case q.receives():
		return fmt.Sprintf("%s expects %v from %s with %s", q.site, q.k.signature(q.t.Buffer), rank, tag)
	}
	return fmt.Sprintf("%s sends %v to %s with %s", q.site, q.k.signature(q.t.Buffer), rank, tag)
}

// begin records that the request is about to start.
func (q *request) begin() {
	k := q.k
	k.starts++
	q.order = k.starts
	q.sum = k.checksum(q.inputs)
	q.record, q.cancelled = nil, false
	k.open[q.r] = q
	if q.receives() {
		k.unpaired[q] = true
	}
}

// end checks the request when it is first seen to be complete. A finding makes the program's next call fail.
func (q *request) end() {
	k := q.k
	if k.open[q.r] != q {
		return
	}
	delete(k.open, q.r)
	if q.receives() {
		k.checkReceive(q)
	} else if q.sends() && q.r.Status.Cancelled {
		k.withdraw(q)
	}
	if !q.freed && q.sum != k.checksum(q.inputs) {
		_ = k.report("a send buffer was changed before its request was complete", cmp.Or(q.sender, q).String(),
			fmt.Sprintf("rank %d: %s finds other bytes in the buffer", k.p.Rank(), k.callName()))
	}
}

// Free implements core.Observer. It takes the request over, unless that has been seen to be complete.
func (q *request) Free() bool {
	k := q.k
	if k.open[q.r] != q {
		return false
	}
	q.freed = true
	if len(k.open) > k.sweepAt {
		k.sweep()
	}
	return true
}

// Cancel implements core.Observer.
func (q *request) Cancel() { q.cancelled = true }

// sweep checks and releases the freed requests that are complete.
func (k *checker) sweep() {
	for _, q := range k.openRequests(func(q *request) bool { return q.freed && q.r.Done() }) {
		q.end()
		k.p.Release(q.r)
	}
	k.sweepAt = 2 * len(k.open)
}

// openRequests returns the open requests that are wanted, oldest first.
func (k *checker) openRequests(wanted func(*request) bool) []*request {
	all := slices.DeleteFunc(slices.Collect(maps.Values(k.open)), func(q *request) bool { return !wanted(q) })
	slices.SortFunc(all, byOrder)
	return all
}

func byOrder(a, b *request) int { return cmp.Compare(a.order, b.order) }

// checksum hashes the data of the regions. It leaves out the gaps in datatypes, which a program may write to.
func (k *checker) checksum(regions []core.Region) uint64 {
	const chunk = 32 << 10
	var h maphash.Hash
	h.SetSeed(k.seed)
	for _, r := range regions {
		data := r.Buffer()
		packed, region := core.HeapBytes(min(data.Size(), chunk))
		for at := 0; at < data.Size(); at += chunk {
			n := min(data.Size()-at, chunk)
			data.Read(region.Addr, at, n)
			h.Write(packed[:n])
		}
	}
	return h.Sum64()
}

// internalRequest is a request of the checker's own that nobody waits for, and the memory that it uses.
type internalRequest struct {
	r    *engine.Request
	keep any
}

// leaveRunning keeps an internal request and its memory until it is complete.
func (k *checker) leaveRunning(r *engine.Request, keep any) {
	k.internal = append(k.internal, internalRequest{r, keep})
	if len(k.internal) > k.reapAt {
		k.reap()
	}
}

// reap frees the internal requests that are complete, and reports whether all were.
func (k *checker) reap() bool {
	k.internal = slices.DeleteFunc(k.internal, func(q internalRequest) bool {
		done := q.r.Done()
		if done {
			k.p.Engine.Free(q.r)
		}
		return done
	})
	k.reapAt = 2 * len(k.internal)
	return len(k.internal) == 0
}
