package rma

import (
	"sync/atomic"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
	"github.com/tutti-mpi/tutti/internal/rt/sys"
	"github.com/tutti-mpi/tutti/internal/transport/shm"
)

// progressThread is a goroutine that applies operations to its rank's private memory for the other ranks of the node.
// It sleeps on a futex and never touches the engine, so it works at any thread level while the program computes.
type progressThread struct {
	block  shm.Block // holds its queue
	memory []byte    // the mapping of block
	done   chan struct{}
}

// queue is a progress thread's queue, in the node's shared file. It holds one operation, and further origins wait for its mutex.
type queue struct {
	mutex     rmaop.Mutex
	state     atomic.Uint32 // a futex: the thread sleeps while it is queueEmpty, and the origin while it is queueFull
	context   uint64        // identifies the window
	size      int           // the size of the encoded operation
	outcome   outcome
	operation [rmaop.MaxSize]byte
	result    [rmaop.MaxBytes]byte
}

// The states of a queue.
const (
	queueEmpty = iota
	queueFull
	queueClosed
)

const queueSize = int(unsafe.Sizeof(queue{}))

func queueIn(memory []byte) *queue { return raw.At[queue](raw.Addr(&memory[0])) }

func startProgressThread(r *registry) (*progressThread, error) {
	block, err := shm.Reserve(r.file, queueSize)
	if err != nil {
		return nil, err
	}
	memory, err := block.Map(r.file)
	if err != nil {
		block.Release(r.file)
		return nil, err
	}
	p := &progressThread{block: block, memory: memory, done: make(chan struct{})}
	go p.run(r)
	return p, nil
}

func (p *progressThread) run(r *registry) {
	defer close(p.done)
	q := queueIn(p.memory)
	for state := q.state.Load(); state != queueClosed; state = q.state.Load() {
		if state == queueEmpty {
			rmaop.FutexWait(&q.state, queueEmpty)
			continue
		}
		rmaop.RaceSync()
		q.outcome = q.serve(r)
		rmaop.RaceSync()
		q.state.CompareAndSwap(queueFull, queueEmpty)
		sys.FutexWake(&q.state)
	}
}

// serve applies the operation in the queue.
func (q *queue) serve(r *registry) outcome {
	var o rmaop.Operation
	w := r.lookup(q.context)
	valid := w != nil && uint(q.size) <= uint(len(q.operation)) && o.Decode(raw.Addr(&q.operation), q.size)
	if !valid || o.Code > rmaop.CompareAndSwap || o.Runs == 0 { // a program has written over the queue
		return outcome{outside: rmaop.Run{Size: 1}}
	}
	b := bufferPool.Get().(*buffers)
	defer bufferPool.Put(b)
	return apply(&w.Local.Part, &o, raw.Addr(&q.result), b)
}

// submit is the origin's side: it puts an operation in the queue, and sleeps until the thread has applied it.
func (q *queue) submit(context uint64, o *rmaop.Operation, result uintptr) (outcome, error) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.context = context
	q.size = o.Size()
	o.Encode(raw.Addr(&q.operation))
	rmaop.RaceSync()
	if q.state.CompareAndSwap(queueEmpty, queueFull) {
		sys.FutexWake(&q.state)
	}
	for q.state.Load() == queueFull {
		rmaop.FutexWait(&q.state, queueFull)
	}
	rmaop.RaceSync()
	if q.state.Load() == queueClosed {
		return outcome{}, fault.New(fault.Other, "the target has finished")
	}
	if o.Fetch && q.outcome.outside.Size == 0 {
		raw.Copy(result, raw.Addr(&q.result), o.Bytes)
	}
	return q.outcome, nil
}

func (p *progressThread) stop() {
	q := queueIn(p.memory)
	q.state.Store(queueClosed)
	sys.FutexWake(&q.state)
	<-p.done
}

// release frees the queue of a thread that has been stopped.
func (p *progressThread) release(file int) {
	unmap(p.memory)
	p.block.Release(file)
}
