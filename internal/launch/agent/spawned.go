package agent

import (
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/launch/message"
	"github.com/tutti-mpi/tutti/internal/launch/proc"
	"github.com/tutti-mpi/tutti/internal/machine"
)

// spawnedJobs holds the parent connections of the jobs that the host's ranks have spawned (see package spawn).
// The agent carries those jobs' output itself, and passes their other requests to the supervisor.
type spawnedJobs struct {
	open sync.WaitGroup

	mu        sync.Mutex
	lastID    int
	launchers map[int]*spawnedLauncher // by the connection's ID
}

type spawnedLauncher struct {
	*pmi.Line
	pid int // 0 until the launcher has given it; wrong if the rank has a PID namespace of its own
}

func noDescriptor() pmi.Message {
	return pmi.Refused("the job's agent has too many open files: raise ulimit -Hn")
}

// adoptSpawn takes the parent connection that a spawning rank has passed. The reply names the CPUs that the new job may use.
func (a *Agent) adoptSpawn(from *conn) (reply pmi.Message) {
	fd, ok := from.TakePassed()
	if !ok {
		return noDescriptor()
	}
	s, l := &a.spawned, &spawnedLauncher{Line: pmi.NewLine(fd)}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.launchers == nil {
		s.launchers = map[int]*spawnedLauncher{}
	}
	s.lastID++
	id := s.lastID
	s.launchers[id] = l
	s.open.Go(func() {
		a.serveLauncher(id, l)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.launchers, id)
		l.Close()
		a.send(message.SpawnClosed{Conn: id})
	})

	cpus, _ := machine.Allowed() // without them the job gets those of the spawning rank
	list := machine.List(cpus)
	if len(list) >= pmi.MaxValue {
		list = ""
	}
	return pmi.Done("cpus", list)
}

func (a *Agent) serveLauncher(id int, l *spawnedLauncher) {
	job := 0
	for request := l.Receive(); request != nil; request = l.Receive() { // only Tutti's launcher writes here, so nothing is garbled
		switch request.Get("cmd") {
		case "output":
			fd, ok := l.TakePassed()
			if ok {
				a.output.Copy(proc.Pollable(fd), message.Stream{Rank: message.None, Job: job, FD: request.Number("fd")})
				l.Send(pmi.Done())
			} else {
				l.Send(noDescriptor())
			}
			continue
		case "adopt":
			job = request.Number("job")
			a.spawned.mu.Lock()
			l.pid = request.Number("pid")
			a.spawned.mu.Unlock()
		}
		a.send(message.Request{From: message.Requester{Rank: message.None, Conn: id}, Message: request})
	}
}

// deliver passes the supervisor's reply to the rank or the launcher that asked.
func (a *Agent) deliver(r message.Reply) {
	if r.To.Rank != message.None {
		a.reply(r.To.Rank, r.Message)
		return
	}
	a.spawned.mu.Lock()
	defer a.spawned.mu.Unlock()
	if l := a.spawned.launchers[r.To.Conn]; l != nil {
		l.Send(r.Message)
	}
}

// pids returns the process IDs that the launchers have given.
func (s *spawnedJobs) pids() map[int]bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	pids := map[int]bool{}
	for _, l := range s.launchers {
		pids[l.pid] = true
	}
	return pids
}

// signalSpawned signals the launchers of the spawned jobs, which pass it on. It signals only descendants, since an ID may be wrong.
func (a *Agent) signalSpawned(sig syscall.Signal) {
	launchers := a.spawned.pids()
	if len(launchers) == 0 {
		return
	}
	for _, p := range a.descendants(nil) {
		if launchers[p.PID] {
			_ = unix.Kill(p.PID, sig) // it may just have exited
		}
	}
}
