package agent

import (
	"os"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/launch/message"
	"github.com/tutti-mpi/tutti/internal/procfs"
	"github.com/tutti-mpi/tutti/internal/stack"
)

// servePMI handles a rank's requests on one socket, until that ends.
func (a *Agent) servePMI(r *rank, c *conn) {
	defer close(c.served)
	defer c.closePython()
	for request := c.Receive(); request != nil; request = c.Receive() {
		a.handleRequest(r, c, request)
	}
	if c.Garbled != nil {
		a.send(message.Failed{Rank: r.number, Error: message.ErrorOf(c.Garbled)})
	}
}

// handleRequest answers Tutti's extensions of PMI-1 here, so that they keep no other rank waiting. It
// passes what concerns the whole job to the supervisor, and the rest to the PMI server.
func (a *Agent) handleRequest(r *rank, c *conn, request pmi.Message) {
	switch cmd := request.Get("cmd"); {
	case cmd == "where":
		a.reply(r.number, a.sourceLine(c, uintptr(request.Number("address"))))
	case cmd == "python_line":
		a.reply(r.number, a.pythonLine(c, request.Number("thread")))
	case cmd == "interrupted":
		a.reply(r.number, pmi.AnswerInterrupted(a.interrupted.Load()))
	case cmd == "wait_records":
		var shared *os.File
		fd, ok := c.TakePassed()
		if ok {
			shared = os.NewFile(uintptr(fd), "shared memory")
		}
		if a.announcer != nil {
			if err := a.announcer.attach(shared, request.Number("offset")); err != nil {
				a.send(message.Failed{Rank: r.number, Error: message.ErrorOf(err)})
			}
		}
		a.sampler.Attach(shared, request.Number("offset"), request.Number("ranks"))
	case cmd == "spawning":
		a.reply(r.number, a.adoptSpawn(c))
	case cmd == pmi.SurvivableCommand:
		a.handleSurvivable(r, c)
	case cmd == pmi.UnreachableCommand:
		a.send(message.Unreachable{From: r.number, To: request.Number("rank"), Why: request.Text("why")})
		a.reply(r.number, pmi.Done())
	case cmd == "init" && r.hasDied():
		c.Send(pmi.Message{"cmd", "response_to_init", "rc", "-1", "msg", "this_rank_has_died"})
	case cmd == pmi.IdleCommand:
		a.send(message.Idle{Rank: r.number, On: request.Get("on") == "true"})
		a.reply(r.number, pmi.Done())
	case cmd == pmi.FenceCommand && a.announcer != nil:
		a.send(message.FenceIn{Rank: r.number, Fence: pmi.Fence(request.Number("fence")), Ticket: uint32(request.Number("ticket"))})
	case cmd == "get_universe_size" || cmd == pmi.FindingCommand || cmd == pmi.StalledCommand || request.AboutNames():
		a.send(message.Request{From: message.Requester{Rank: r.number}, Message: request})
	case cmd == "abort":
		r.survivable.Store(false)
		a.sampleCounters(r)
		a.send(message.Aborted{Rank: r.number, Code: request.Get("exitcode")})
	case cmd == "init":
		program, _ := procfs.Find(c.Sender)
		r.initializer.Store(&program)
		a.reportProgram(r, c.Sender)
		a.mu.Lock()
		r.current = c
		a.mu.Unlock()
		fallthrough
	case cmd == "finalize":
		a.sampleCounters(r)
		r.survivable.Store(false) // a wrapper's next program starts afresh
		if a.announcer != nil && cmd == "finalize" {
			a.send(message.Idle{Rank: r.number, On: true, Finalized: true})
		}
		a.passToServer(r, request)
	case cmd == pmi.ResumeCommand:
		r.survivable.Store(a.announcer != nil)
		a.passToServer(r, request)
	default:
		a.passToServer(r, request)
	}
}

func (a *Agent) passToServer(r *rank, request pmi.Message) {
	a.serverMu.Lock()
	defer a.serverMu.Unlock()
	if err := a.server.Handle(r.number, request); err != nil {
		a.send(message.PMIViolation{Rank: r.number, How: err.Error()})
	}
}

// sampleCounters lets the recorder read a profiled rank's process, which may be about to end.
func (a *Agent) sampleCounters(r *rank) {
	if a.recorder != nil {
		a.recorder.Sample(r.index)
	}
}

// reply sends a rank the reply to its last request.
func (a *Agent) reply(rank int, m pmi.Message) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.ranks[rank].current.Send(m)
}

// conn is the agent's end of a rank's PMI socket.
type conn struct {
	*pmi.Line
	served chan struct{}  // closed when all of its requests have been handled
	python *stack.Process // that has last asked for its Python line, or nil
}

func newConn(fd int) *conn { return &conn{Line: pmi.NewLine(fd), served: make(chan struct{})} }
