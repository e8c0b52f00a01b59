package core

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// What is here wants the engine's lock.

// watch is what the checker knows of one of the program's requests.
type watch struct {
	r    *engine.Request
	site string
	on   *Comm
	t    *Transfer // nil for a collective

	order            uint64 // of its latest start
	inputs           []Region
	sum              uint64 // of the inputs, at that time
	other            *watch // the send whose inputs those are, if this is the receive of an exchange
	note             *note  // of the message that a receive has matched
	freed, cancelled bool
}

func (w *watch) receives() bool { return w.t != nil && w.t.Mode == Receive }
func (w *watch) sends() bool    { return w.t != nil && w.t.Mode != Receive }

// describe says what the request does, as in "rank 0: MPI_Send at a.c:9 sends 4 MPI_INT to rank 1 with tag 7".
func (k *checker) describe(w *watch) string {
	if w.t == nil {
		return w.site
	}
	rank, tag := "any rank", "any tag"
	if w.t.Rank >= 0 {
		rank = fmt.Sprint("rank ", w.on.Peers[w.t.Rank])
	} else if w.t.Rank == ProcNull {
		rank = "MPI_PROC_NULL"
	}
	if w.t.Tag != AnyTag {
		tag = fmt.Sprint("tag ", w.t.Tag)
	}
	switch {
	case w.t.Buffer.Type == nil:
		return fmt.Sprintf("%s takes a message from %s with %s", w.site, rank, tag)
	case w.receives():
		return fmt.Sprintf("%s expects %v from %s with %s", w.site, k.signature(w.t.Buffer), rank, tag)
	}
	return fmt.Sprintf("%s sends %v to %s with %s", w.site, k.signature(w.t.Buffer), rank, tag)
}

// begin notes that a request is about to start.
func (k *checker) begin(w *watch) {
	k.started++
	w.order, w.sum, w.note, w.cancelled = k.started, k.checksum(w.inputs), nil, false
	k.open[w.r] = w
	if w.receives() {
		k.unclaimed[w] = true
	}
}

// end checks a request when it is first seen to be complete.
func (k *checker) end(w *watch) {
	if k.open[w.r] != w {
		return
	}
	delete(k.open, w.r)
	if w.receives() {
		k.checkReceive(w)
	} else if w.sends() && w.r.Status.Cancelled {
		k.withdraw(w)
	}
	if !w.freed && w.sum != k.checksum(w.inputs) {
		_ = k.found("a send buffer was changed before its request was complete", k.describe(cmp.Or(w.other, w)), // the next call fails
			fmt.Sprintf("rank %d: %s finds other bytes in the buffer", k.p.rank, k.callName()))
	}
}

// adopt takes over a request that the program frees, unless it has been seen to be complete.
func (k *checker) adopt(r *engine.Request) bool {
	w := k.open[r]
	if w == nil {
		return false
	}
	w.freed = true
	if len(k.open) > k.sweepAt {
		k.sweep()
	}
	return true
}

func (k *checker) noteCancel(r *engine.Request) {
	if w := k.open[r]; w != nil {
		w.cancelled = true
	}
}

// sweep ends the freed requests that are complete.
func (k *checker) sweep() {
	for _, w := range k.watches(func(w *watch) bool { return w.freed && w.r.Done() }) {
		k.end(w)
		k.p.release(w.r)
	}
	k.sweepAt = 2 * len(k.open)
}

// watches returns those of the open requests that are wanted, oldest first.
func (k *checker) watches(wanted func(*watch) bool) []*watch {
	all := slices.DeleteFunc(slices.Collect(maps.Values(k.open)), func(w *watch) bool { return !wanted(w) })
	slices.SortFunc(all, byOrder)
	return all
}

func byOrder(a, b *watch) int { return cmp.Compare(a.order, b.order) }

// checksum leaves out the gaps of datatypes, which a program may write to.
func (k *checker) checksum(regions []Region) uint64 {
	var h maphash.Hash
	h.SetSeed(k.seed)
	for _, r := range regions {
		data := r.Buffer()
		memory, addr := buffer.Scratch(min(data.Size(), checksumChunk))
		for at := 0; at < data.Size(); at += checksumChunk {
			n := min(data.Size()-at, checksumChunk)
			data.Read(addr, at, n)
			h.Write(memory[addr-raw.Addr(&memory[0]):][:n])
		}
	}
	return h.Sum64()
}

const checksumChunk = 32 << 10

// errand is a request of the checker's own that nobody waits for, and the memory that it uses.
type errand struct {
	r    *engine.Request
	keep any
}

func (k *checker) leaveRunning(r *engine.Request, keep any) {
	k.errands = append(k.errands, errand{r, keep})
	if len(k.errands) > k.reapAt {
		k.reap()
	}
}

// reap frees the errands that are complete, and reports whether all were.
func (k *checker) reap() bool {
	k.errands = slices.DeleteFunc(k.errands, func(e errand) bool {
		done := e.r.Done()
		if done {
			k.p.Engine.Free(e.r)
		}
		return done
	})
	k.reapAt = 2 * len(k.errands)
	return len(k.errands) == 0
}
