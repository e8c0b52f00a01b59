package rma

import (
	"context"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
)

// What is here wants the engine's lock.

// The bytes of orders and answers that may be under way to one target bound the memory that both sides hold for them.
const (
	mostLoad  = 2 << 20
	orderLoad = 128 // what each counts for beyond its bytes
	// An access of more than leastBulk bytes, in one run at the target, is a message of its own.
	leastBulk = 2 * rmaop.MostBytes
)

// flight is what a rank has under way to a target on another node. That obeys orders
// as they come, so an answer shows that all before it are complete, but for long messages.
type flight struct {
	rank, slot int
	awaited    []answer // oldest first
	reaped     int      // answers before those
	lastBulk   int      // how many it takes to cover the last long message
	bulks      int
	load       int // of all orders that are not known to be complete
	unanswered int // of those that no awaited answer covers
}

type answer struct {
	request *engine.Request
	load    int
	keep    any
}

func (w *Window) flightTo(rank int) *flight {
	t := &w.targets[rank]
	if t.far == nil {
		t.far = &flight{rank: rank, slot: t.slot}
		w.flights = append(w.flights, t.far)
	}
	return t.far
}

func (f *flight) issued() int { return f.reaped + len(f.awaited) }

func (f *flight) await(r *engine.Request, keep any) {
	f.awaited, f.unanswered = append(f.awaited, answer{r, f.unanswered, keep}), 0
}

func (f *flight) reap(e *engine.Engine) {
	n := 0
	for ; n < len(f.awaited) && f.awaited[n].request.Done(); n++ {
		e.Free(f.awaited[n].request)
		f.load -= f.awaited[n].load
	}
	clear(f.awaited[:n])
	f.reaped += n
	if n == len(f.awaited) {
		f.awaited = f.awaited[:0]
	} else {
		f.awaited = f.awaited[n:]
	}
}

// land waits until so many answers have come.
func (w *Window) land(f *flight, answers int) error {
	for f.reap(w.e); f.reaped < answers; f.reap(w.e) {
		// Another thread may free the request meanwhile, so it cannot be the goal.
		w.e.Expect(f.awaited[0].request)
		if err := w.e.Wait(context.Background(), w.e.NextEvent()); err != nil {
			return err
		}
	}
	return nil
}

func (w *Window) send(f *flight, o *rmaop.Operation, tag, load int) {
	w.e.SendOrder(&w.own.Comm, f.rank, f.slot, tag, o)
	f.load, f.unanswered = f.load+orderLoad+load, f.unanswered+orderLoad+load
}

// ping sends an order that has no runs, and awaits its answer.
func (w *Window) ping(f *flight, verb rmaop.Code, keep any, caller uintptr) {
	r := w.expect(f.rank, engine.AnswerTag, caller)
	w.send(f, &rmaop.Operation{Header: rmaop.Header{Code: verb, Fetch: true}}, 0, 0)
	f.await(r, keep)
}

// makeRoom waits until another order may be sent.
func (w *Window) makeRoom(f *flight, caller uintptr) error {
	if f.unanswered >= mostLoad/4 {
		w.ping(f, rmaop.Keep, nil, caller)
	}
	for f.reap(w.e); f.load >= mostLoad && len(f.awaited) > 0; {
		if err := w.land(f, f.reaped+1); err != nil {
			return err
		}
	}
	return nil
}

func (x *transfer) bulky() bool {
	return !x.head.Atomic && x.size() > leastBulk && x.Type.Dense(x.Count)
}

// reachFar starts an access, and returns as start does.
func (w *Window) reachFar(x *transfer) (r *engine.Request, err error) {
	f, s := w.flightTo(x.Rank), spaces.Get().(*space)
	defer spaces.Put(s)
	if x.bulky() {
		r, err = w.sendBulk(f, x, s)
	} else {
		r, err = w.sendOrders(f, x, s)
	}
	if err == nil && x.Wait {
		if err = w.land(f, f.issued()); err == nil && x.head.Fetch {
			err = w.refusal(x.Rank)
		}
	}
	if r != nil && (!x.Requested || err != nil) {
		w.e.Free(r)
	}
	return r, err
}

func (w *Window) sendOrders(f *flight, x *transfer, s *space) (*engine.Request, error) {
	for done := 0; done < x.size(); {
		if err := w.makeRoom(f, x.Caller); err != nil {
			return nil, err
		}
		o := x.cut(s, done, rmaop.MostBytes)
		if !o.Fetch {
			w.send(f, &o, 0, o.Size())
			done += o.Bytes
			continue
		}
		r := w.e.Begin(&w.own.Comm, &engine.Transfer{
			Mode: engine.Receive, Data: x.result.Part(done, o.Bytes), Rank: f.rank, Tag: engine.AnswerTag, Caller: x.Caller,
		})
		w.send(f, &o, 0, o.Size()+o.Bytes)
		done += o.Bytes
		if done == x.size() && x.Requested { // the program may finish that one, so a flush needs another
			w.ping(f, rmaop.Keep, x.Keep, x.Caller)
			return r, nil
		}
		f.await(r, x.Keep)
	}
	return nil, nil
}

func (w *Window) sendBulk(f *flight, x *transfer, s *space) (*engine.Request, error) {
	if err := w.makeRoom(f, x.Caller); err != nil {
		return nil, err
	}
	f.bulks++
	c, tag := &w.own.Comm, engine.BulkTag+2*(f.bulks%(engine.MaxTag/4))
	message := engine.Transfer{Data: x.origin, Rank: f.rank, Tag: tag, Caller: x.Caller}
	s.runs[0] = rmaop.Run{At: x.at + x.Type.TrueLB(), Size: x.size()}
	o := rmaop.Operation{Header: rmaop.Header{Code: rmaop.Receive, Runs: 1, Bytes: x.size()}, List: raw.Addr(&s.runs)}
	if x.Kind == Get {
		o.Code, message.Mode, message.Data = rmaop.Send, engine.Receive, x.result.Part(0, x.size())
	}
	receipt := w.e.BeginAs(c, &engine.Transfer{Mode: engine.Receive, Rank: f.rank, Tag: tag + 1, Caller: x.Caller}, c.Rank)
	w.send(f, &o, tag, rmaop.MostBytes)
	f.await(receipt, x.Keep)
	f.lastBulk = f.issued()
	return w.e.BeginAs(c, &message, c.Rank), nil
}

// refusal returns the error for the first of the orders that a rank has refused since it was last asked, if any.
func (w *Window) refusal(rank int) (err error) {
	t := engine.Transfer{Mode: engine.Receive, Rank: rank, Tag: engine.RefusalTag}
	for w.Flavor == Dynamic {
		if _, found := w.e.Probe(&w.own.Comm, &t); !found {
			break
		}
		s := spaces.Get().(*space)
		t.Data = engine.Bytes(raw.Addr(&s.runs), int(unsafe.Sizeof(rmaop.Run{})))
		w.e.Free(w.e.Begin(&w.own.Comm, &t))
		if err == nil { // it came whole, so is there
			err = w.outside(rank, s.runs[0])
		}
		spaces.Put(s)
	}
	return err
}

// settle waits until the accesses so far have done with their buffers, and with remotely until they are complete at their targets.
func (w *Window) settle(flights []*flight, remotely bool, caller uintptr) (err error) {
	for _, f := range flights {
		if remotely && f.unanswered > 0 {
			w.ping(f, rmaop.Keep, nil, caller)
		}
	}
	w.e.Flush()
	for _, f := range flights {
		if err := w.land(f, f.issued()); err != nil {
			return err
		}
		if refused := w.refusal(f.rank); err == nil {
			err = refused
		}
	}
	return err
}
