package rma

import (
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
	"github.com/tutti-mpi/tutti/internal/transport/shm"
)

const (
	// mostCopied is less than the kernel moves in one call.
	mostCopied = 1 << 30
	// From manyRuns on, the kernel's work for each run outweighs waking a courier.
	manyRuns = 256
)

// neighbor is a rank of this node whose part is in its own memory.
type neighbor struct {
	pid      atomic.Int32 // 0 once the kernel has refused
	asker    engine.Asker
	spare    [engine.ErrandLimit / 8]uint64 // under its part's guard
	desk     []byte
	detaches uint32 // as of which its part's Attached is known, under that's guard
}

// meet wants the engine's lock.
func (w *Window) meet(t *target, rank int) (err error) {
	n := &neighbor{asker: w.e.AskerOf(w.Comm.Peers[rank])}
	n.desk, err = (shm.Block{Offset: t.desk, Size: deskSize}).Map(w.host.file)
	if err != nil {
		return noMemory(deskSize, err)
	}
	n.pid.Store(w.e.ProcessOf(w.Comm.Peers[rank]))
	t.near = n
	return nil
}

// reachNear makes a whole access on the node.
func (w *Window) reachNear(t *target, x *transfer) error {
	part := w.partOf(x.Rank)
	if t.route == mapped && !part.Dynamic && x.copyMapped(part.Base+uintptr(x.at)) {
		return nil
	}
	s := spaces.Get().(*space)
	defer spaces.Put(s)
	byKernel := t.route == copied && t.near.pid.Load() != 0
	for done, refused := 0, false; done < x.size(); {
		limit := rmaop.MostBytes
		if x.streamable() && (t.route == mapped || byKernel && !refused) {
			limit = mostCopied
		}
		o, result := x.cut(s, done, limit), raw.Addr(&s.result)
		addr, whole := x.result.Run()
		if whole {
			result = addr + uintptr(done)
		}
		var r reply
		var err error
		switch {
		case t.route == mapped:
			r = apply(part, &o, result, s)
		case !byKernel || refused || o.Runs >= manyRuns && o.Bytes <= rmaop.MostBytes:
			r, err = t.ask(w.own.Comm.Context, &o, result)
		default:
			refused, err = t.copy(&o, result, s)
			if refused {
				byKernel = t.near.pid.Load() != 0
				continue
			}
		}
		refused = false
		if err != nil {
			return err
		} else if r.outside.Size > 0 {
			return w.outside(x.Rank, r.outside)
		}
		if !whole {
			x.result.Write(result, done, o.Bytes)
		}
		done += o.Bytes
	}
	return nil
}

// copyMapped makes a put or a get of the target's buffer at addr, if only one side has gaps.
func (x *transfer) copyMapped(addr uintptr) bool {
	from, to := x.origin, engine.DataOf(addr, x.Count, x.Type)
	if x.Kind == Get {
		from, to = to, x.result
	} else if x.Kind != Put {
		return false
	}
	if dst, whole := to.Run(); whole {
		from.Read(dst, 0, from.Size())
	} else if src, whole := from.Run(); whole {
		to.Write(src, 0, from.Size())
	} else {
		return false
	}
	return true
}

// ask leaves an order to the target's courier, and learns from it what memory is attached.
func (t *target) ask(context uint64, o *rmaop.Operation, result uintptr) (reply, error) {
	r, err := deskIn(t.near.desk).ask(context, o, result)
	if r.around.Size > 0 && t.near.pid.Load() != 0 {
		guard := &t.part.Control.Ptr().Mutex
		guard.Lock()
		defer guard.Unlock()
		t.forgetDetached()
		if t.near.detaches == r.detaches {
			t.part.Attached.Add(r.around)
		}
	}
	return r, err
}

// forgetDetached wants the guard.
func (t *target) forgetDetached() {
	if now := t.part.Control.Ptr().Detaches.Load(); now != t.near.detaches {
		t.near.detaches, t.part.Attached = now, rmaop.Spans{}
	}
}

// copy carries out an order through the kernel. If it is refused, the target is as it was, and
// the order is spoiled. That is so too where the memory is not known to be attached.
func (t *target) copy(o *rmaop.Operation, result uintptr, s *space) (refused bool, err error) {
	if t.part.NeedsMutex(o) {
		guard := &t.part.Control.Ptr().Mutex
		guard.Lock()
		defer guard.Unlock()
	}
	if t.part.Dynamic {
		t.forgetDetached()
	}
	if t.part.Outside(o) != nil {
		return true, nil
	}
	for i := range int(o.Runs) {
		o.Run(i).At += int(t.part.Base)
	}
	data := o.Data
	if o.Fetch && t.near.move(unix.SYS_PROCESS_VM_READV, result, o) < o.Bytes {
		return true, nil
	}
	// Writing back what a failed swap has read could undo a store, such as the one that frees a program's own lock.
	if o.Code == rmaop.Swap && !rmaop.Equal(result, o.Data+uintptr(o.Bytes), o.Bytes) {
		return false, nil
	}
	if o.Code == rmaop.Combine {
		data = raw.Addr(&s.copy)
		if o.Fetch {
			raw.Copy(data, result, o.Bytes)
		} else if t.near.move(unix.SYS_PROCESS_VM_READV, data, o) < o.Bytes {
			return true, nil
		}
		o.Update(data, o.Data, o.Bytes, raw.Addr(&s.scratch))
	}
	if o.Code == rmaop.Keep {
		return false, nil
	}
	if n := t.near.move(unix.SYS_PROCESS_VM_WRITEV, data, o); n > 0 && n < o.Bytes && o.Atomic {
		return false, fault.New(fault.Other, "the kernel wrote only %d of %d bytes to the target: is all of its window writable?", n, o.Bytes)
	} else if n < o.Bytes {
		return true, nil
	}
	return false, nil
}

// move copies between the packed bytes at addr and an order's runs, and returns how many went.
// After any failure the kernel is not asked again.
func (n *neighbor) move(call, addr uintptr, o *rmaop.Operation) int {
	local := rmaop.Run{At: int(addr), Size: o.Bytes}
	moved, _, errno := unix.Syscall6(call, uintptr(n.pid.Load()), uintptr(unsafe.Pointer(&local)), 1, o.List, uintptr(o.Runs), 0)
	if errno != 0 {
		moved = 0
	}
	if int(moved) < o.Bytes {
		n.pid.Store(0)
	}
	return int(moved)
}
