package core

import (
	"cmp"
	"io"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/bootstrap"
	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/meet"
	"github.com/tutti-mpi/tutti/internal/spawn"
)

// mostSpawned is the launcher's limit on the ranks of a job.
const mostSpawned = 1 << 22

// Spawn starts a world and returns an intercommunicator with it. Only the root's programs and
// environment count. It also returns how many processes were asked for, even if it fails.
func (c *Comm) Spawn(programs []spawn.Program, environ []string, root int, caller uintptr) (made *Comm, count int, err error) {
	if err := c.checkRoot(root); err != nil {
		return nil, 0, err
	}
	var problem error
	if c.Rank == root {
		count, problem = countSpawned(programs)
	}
	count, err = c.spreadNumber(count, root, caller)
	if err != nil {
		return nil, 0, err
	}
	open := func() (io.ReadWriteCloser, error) { return nil, problem }
	if c.Rank == root && problem == nil {
		var b *birth
		b, problem = c.p.startJob(programs, environ)
		if problem == nil {
			open = b.accept
			defer func() { b.job.Settle(err == nil) }()
		}
	}
	made, err = c.meetThrough(root, fault.Spawn, caller, open)
	return made, count, err
}

func countSpawned(programs []spawn.Program) (count int, err error) {
	for _, p := range programs {
		switch {
		case p.Count < 1 || p.Count > mostSpawned-count:
			return 0, fault.New(fault.Arg, "maxprocs is %d for %q: it must be positive, and a job has at most %d ranks", p.Count, p.Command, mostSpawned)
		case p.Command == "":
			return 0, fault.New(fault.Arg, "a command is empty")
		}
		count += p.Count
	}
	if count == 0 {
		return 0, fault.New(fault.Arg, "no process is asked for")
	}
	return count, nil
}

// birth is a job that has yet to meet its parents.
type birth struct {
	job    *spawn.Job
	ports  chan *meet.Port // has the one that it is to call, if it comes that far
	failed chan error
}

func (p *Process) startJob(programs []spawn.Program, environ []string) (*birth, error) {
	guests, err := p.openOutside()
	if err != nil {
		return nil, err
	}
	b := &birth{ports: make(chan *meet.Port, 1), failed: make(chan error, 1)}
	b.job, err = spawn.Start(programs, environ, p.holdTie)
	if err != nil {
		return nil, err
	}
	go func() {
		var port *meet.Port
		b.failed <- b.job.Attend(func(far bool) (_ string, err error) {
			port, err = guests.OpenPort(far)
			if err != nil {
				return "", err
			}
			b.ports <- port
			return port.Name, nil
		})
		close(b.ports)
		if port != nil {
			port.Close()
		}
	}()
	return b, nil
}

func (b *birth) accept() (io.ReadWriteCloser, error) {
	if port := <-b.ports; port != nil {
		defer port.Close()
		if conn, err := port.Accept(0); err == nil {
			return conn, nil
		}
	}
	return nil, <-b.failed
}

// holdTie finds someone to answer for a job. That frees it of the CPUs that this rank was bound to.
func (p *Process) holdTie(tie int) (cpus []int, err error) {
	supervisor, ok := p.Launcher.(bootstrap.Supervisor)
	if !ok {
		p.outside.keeper.Hold(tie)
		return nil, nil
	}
	defer unix.Close(tie)
	return supervisor.AdoptJob(tie)
}

// MeetParents returns the intercommunicator with those who spawned the world, or nil if nobody did. All its ranks call it, once.
func (s *Session) MeetParents(caller uintptr) (*Comm, error) {
	launcher, ok := s.p.Launcher.(bootstrap.Supervisor)
	if !ok || !launcher.Spawned() {
		return nil, nil
	}
	return s.World.meetThrough(0, fault.Spawn, caller, func() (io.ReadWriteCloser, error) {
		name, err := launcher.ParentPort()
		if err != nil {
			return nil, err
		}
		return s.p.outside.guests.Connect(name, 0)
	})
}

// UniverseSize returns how many processes there is room for, those that run included, or 0 if that is not known.
func (p *Process) UniverseSize() int {
	return cmp.Or(int(p.Settings.UniverseSize), p.Launcher.UniverseSize())
}

// answerChild answers a spawned job's request about names or the size of the universe, by asking this rank's launcher.
func (p *Process) answerChild(request pmi.Message) pmi.Message {
	var port string
	var err error
	switch service := request.Get("service"); request.Get("cmd") {
	case "publish_name":
		err = p.Launcher.Publish(service, request.Text("port"))
	case "unpublish_name":
		err = p.Launcher.Unpublish(service)
	case "lookup_name":
		port, err = p.Launcher.Lookup(service)
	default:
		return pmi.Done("size", strconv.Itoa(p.Launcher.UniverseSize()))
	}
	if err != nil {
		return pmi.Refused(err.Error())
	}
	return pmi.Done("port", pmi.Quote(port))
}
