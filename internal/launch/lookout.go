package launch

import (
	"os"
	"sync"
	"time"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/procfs"
	"github.com/tutti-mpi/tutti/internal/profile/source"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

const (
	glanceEvery = 250 * time.Millisecond
	// stallGlances in a row must find the ranks where they were before the supervisor hears of it.
	stallGlances = 4
	// A fabric may wake a rank on a timer, so a look gives it so many milliseconds to lie down again.
	settleTries = 20
)

// lookout reads the notes that a node's ranks leave when they sleep.
type lookout struct {
	ranks []int // by index on the node

	mu       sync.Mutex
	watch    *engine.Watch // or nil
	programs uint64        // that the ranks have run in turn
	code     []source.Map  // by index; read early, since Ctrl-C kills a rank before it is asked about
	sought   []uintptr     // the last address that each map was read for
}

// keepWatch takes the shared file of the node's next program. One that does not fit leaves the job without reports.
func (n *node) keepWatch(file *os.File, request pmi.Message) {
	l := &n.lookout
	offset, _ := request.Int("offset")
	ranks, _ := request.Int("ranks")
	l.mu.Lock()
	defer l.mu.Unlock()
	defer file.Close()
	l.drop()
	if file == nil || ranks != len(l.ranks) {
		return
	}
	l.watch, _ = engine.NewWatch(int(file.Fd()), offset, ranks)
	l.code, l.sought = make([]source.Map, ranks), make([]uintptr, ranks)
	l.programs++
	if l.programs == 1 {
		go n.patrol()
	}
}

func (l *lookout) drop() {
	if l.watch != nil {
		l.watch.Close()
		l.watch = nil
	}
}

// readNote returns that of the node's rank i. The caller holds the lookout's lock.
func (n *node) readNote(i int) (engine.Note, engine.Posture) {
	l := &n.lookout
	if l.watch == nil {
		return engine.Note{}, engine.Unheard
	}
	note, posture := l.watch.Read(i)
	if int(note.Rank) != l.ranks[i] {
		return engine.Note{}, engine.Unheard
	}
	if posture >= engine.Inside && note.Caller != l.sought[i] && !l.code[i].Has(note.Caller) {
		program, _ := n.programOf(l.ranks[i])
		l.code[i], l.sought[i] = source.MapOf(program.PID), note.Caller
	}
	return note, posture
}

// patrol tells the supervisor when the ranks have stopped getting anywhere, and when they go on.
func (n *node) patrol() {
	var last seen
	still := 0
	for range time.Tick(glanceEvery) {
		now := n.survey(func(_ int, _ *engine.Note, posture engine.Posture) bool { return posture >= engine.Inside })
		if now.Quiet && now == last {
			still++
			if still == stallGlances {
				n.tell(stalled{true})
			}
		} else {
			if still >= stallGlances {
				n.tell(stalled{false})
			}
			still = 0
		}
		last = now
		n.release()
	}
}

// release lets the shared memory go if the program has ended, and a wrapper goes on to other work.
func (n *node) release() {
	l := &n.lookout
	l.mu.Lock()
	defer l.mu.Unlock()
	n.serving.Lock()
	defer n.serving.Unlock()
	wrapped := false
	for _, rank := range l.ranks {
		if l.watch == nil || n.server.Stage(rank) != pmi.Finalized {
			return
		}
		if _, running := n.programOf(rank); running {
			return
		}
		wrapped = wrapped || !n.hasExited(rank)
	}
	if wrapped {
		l.drop()
	}
}

// look is stricter than the patrol: the job may be ended on its word.
func (n *node) look(order look) {
	report := n.survey(func(i int, note *engine.Note, posture engine.Posture) bool {
		for try := 0; posture == engine.Inside && try < settleTries; try++ {
			time.Sleep(time.Millisecond)
			*note, posture = n.readNote(i)
		}
		// Whoever has stopped a rank wants to look at it. One that is gone has left its wrapper to go on.
		program, running := n.programOf(n.lookout.ranks[i])
		return posture == engine.Lying && running && !program.Stopped()
	})
	if report.Quiet {
		report.Activity = n.findActivity()
	}
	report.Round = order.Round
	n.tell(report)
}

// survey sums up the notes. The node is quiet if each rank has exited or is idle.
func (n *node) survey(idle func(i int, note *engine.Note, posture engine.Posture) bool) seen {
	l := &n.lookout
	l.mu.Lock()
	defer l.mu.Unlock()
	sum := seen{Quiet: l.watch != nil, Program: l.programs}
	for i, rank := range l.ranks {
		note, posture := n.readNote(i)
		if !n.hasExited(rank) {
			sum.Quiet, sum.Blocked = sum.Quiet && idle(i, &note, posture), true
		}
		sum.Stirs, sum.Sent, sum.Received = sum.Stirs+note.Stirs, sum.Sent+note.Sent, sum.Received+note.Received
	}
	return sum
}

func (n *node) hasExited(rank int) bool {
	n.mu.Lock()
	c := n.byRank[rank]
	reaped := c != nil && n.byPID[c.pid] != c
	n.mu.Unlock()
	if reaped && n.interrupted.Load() { // the signal may have ended only a wrapper
		_, running := c.program()
		return !running
	}
	return reaped
}

// programOf returns a rank's MPI program, if one is running.
func (n *node) programOf(rank int) (p procfs.Process, running bool) {
	n.mu.Lock()
	c := n.byRank[rank]
	n.mu.Unlock()
	if c == nil {
		return p, false
	}
	return c.program()
}
