package rma

import (
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
	"github.com/tutti-mpi/tutti/internal/transport/shm"
)

// courier is a goroutine that carries out orders on its rank's own memory for the others on the node. It
// sleeps on its desk and never touches the engine, so it works at any thread level while the program computes.
type courier struct {
	block  shm.Block
	memory []byte
	gone   chan struct{}
}

// desk is where an origin leaves an order, in the node's file.
type desk struct {
	turn    rmaop.Mutex // among the origins
	state   atomic.Uint32
	context uint64
	size    int // of the order
	reply
	order  [rmaop.MostSize]byte
	result [rmaop.MostBytes]byte
}

// reply is what a courier says of an order.
type reply struct {
	outside rmaop.Run // is empty unless the order has been refused
	// In a dynamic window, the attached memory that the order began in, as of so many detaches:
	around   rmaop.Run
	detaches uint32
}

// The states of a desk.
const (
	vacant = iota
	asked
	shut
)

const deskSize = int(unsafe.Sizeof(desk{}))

func deskIn(memory []byte) *desk { return raw.At[desk](raw.Addr(&memory[0])) }

func hire(h *host) (c *courier, err error) {
	c = &courier{gone: make(chan struct{})}
	c.block, err = shm.Reserve(h.file, deskSize)
	if err != nil {
		return nil, err
	}
	c.memory, err = c.block.Map(h.file)
	if err != nil {
		c.block.Release(h.file)
		return nil, err
	}
	go c.work(h, deskIn(c.memory))
	return c, nil
}

func (c *courier) work(h *host, d *desk) {
	defer close(c.gone)
	for state := d.state.Load(); state != shut; state = d.state.Load() {
		if state == vacant {
			rmaop.Sleep(&d.state, vacant)
			continue
		}
		rmaop.Meet()
		d.serve(h)
		rmaop.Meet()
		d.state.CompareAndSwap(asked, vacant)
		d.wake()
	}
}

func (d *desk) serve(h *host) {
	var o rmaop.Operation
	found, _ := h.windows.Load(d.context)
	w, _ := found.(*Window)
	if w == nil || uint(d.size) > uint(len(d.order)) || !o.Decode(raw.Addr(&d.order), d.size) || o.Code > rmaop.Swap || o.Runs == 0 {
		d.reply = reply{outside: rmaop.Run{Size: 1}} // only a program that has written over the desk gets here
		return
	}
	s := spaces.Get().(*space)
	defer spaces.Put(s)
	d.reply = apply(&w.own.Part, &o, raw.Addr(&d.result), s)
}

// apply carries out an order on a part that is in this process.
func apply(part *rmaop.Part, o *rmaop.Operation, result uintptr, s *space) (r reply) {
	control := part.Control.Ptr()
	if part.NeedsMutex(o) {
		control.Mutex.Lock()
		defer control.Mutex.Unlock()
	}
	if outside := part.Outside(o); outside != nil {
		return reply{outside: *outside}
	}
	part.Apply(o, result, raw.Addr(&s.scratch))
	if part.Dynamic {
		r.around, r.detaches = part.Attached.Around(o.Run(0).At), control.Detaches.Load()
	}
	return r
}

// ask has the desk's courier carry out an order, and sleeps until it has.
func (d *desk) ask(context uint64, o *rmaop.Operation, result uintptr) (reply, error) {
	d.turn.Lock()
	defer d.turn.Unlock()
	d.context, d.size = context, o.Size()
	o.Encode(raw.Addr(&d.order))
	rmaop.Meet()
	if d.state.CompareAndSwap(vacant, asked) {
		d.wake()
	}
	for d.state.Load() == asked {
		rmaop.Sleep(&d.state, asked)
	}
	rmaop.Meet()
	if d.state.Load() == shut {
		return reply{}, fault.New(fault.Other, "the target has finished")
	}
	if o.Fetch && d.outside.Size == 0 {
		raw.Copy(result, raw.Addr(&d.result), o.Bytes)
	}
	return d.reply, nil
}

// wake is for the courier and the origin whose turn it is, which sleep on the same word.
func (d *desk) wake() { rmaop.Wake(&d.state, 2) }

func (c *courier) stop() {
	d := deskIn(c.memory)
	d.state.Store(shut)
	d.wake()
	<-c.gone
}

func (c *courier) release(file int) {
	_ = unix.Munmap(c.memory) // nothing depends on it
	c.block.Release(file)
}
