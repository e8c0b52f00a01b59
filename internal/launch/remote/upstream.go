package remote

import (
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/launch/cli"
	"github.com/tutti-mpi/tutti/internal/launch/environ"
	"github.com/tutti-mpi/tutti/internal/launch/hosts"
	"github.com/tutti-mpi/tutti/internal/launch/message"
	"github.com/tutti-mpi/tutti/internal/launch/proc"
	"github.com/tutti-mpi/tutti/internal/launch/stdio"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// Upstream is the link from a relay or an agent to the process that started it.
type Upstream struct {
	Setup    message.Setup
	Job      *cli.Job // with its environment adapted to this host
	Commands *message.Queue
	Broken   chan struct{}   // closed when the channel ends
	Silent   <-chan struct{} // closed when heartbeats have stopped coming

	link *link
}

// Connect writes the greeting, and waits for the job's setup.
func Connect(r io.Reader, w io.Writer) (*Upstream, error) {
	if _, err := io.WriteString(w, greeting()); err != nil {
		return nil, err
	}
	u := &Upstream{link: newLink(), Commands: message.NewQueue(), Broken: make(chan struct{})}
	first := make(chan message.Setup, 1)
	go u.link.transmit(w, u.Broken)
	go func() {
		defer close(u.Broken)
		_ = u.link.receive(r, func(host int, command any) { // there is nobody to tell why it ended
			if setup, ok := command.(message.Setup); ok {
				first <- setup
			} else {
				u.Commands.Put(host, command)
			}
		})
	}()
	select {
	case u.Setup = <-first:
	case <-u.Broken:
	case <-time.After(settings.Defaults().Silence):
	}
	if len(u.Setup.Nodes) == 0 {
		return nil, errors.New("no job came from mpirun")
	}
	var err error
	u.Job, err = cli.Parse(u.Setup.Args, u.Setup.Env)
	if err != nil {
		return nil, err
	}
	if !u.Setup.Local {
		login := environ.Login{Batch: u.Setup.Starter != settings.SSH, OtherUser: u.Setup.Nodes[0].User != ""}
		u.Job.Env = componentEnviron(login.Adapt(u.Setup.Env, os.Environ()), u.Setup.Nodes[0])
	}
	u.Silent = u.link.keepAlive(u.Job.Settings.Silence, u.Broken)
	return u, nil
}

// Send sends one of this host's events towards the supervisor.
func (u *Upstream) Send(event any) { u.link.outbox.Put(u.Setup.Nodes[0].ID, event) }

// Relay is the work of the process that a starter runs. It starts this host's agent and further
// hosts, and passes their messages on. It caches PMI values, so that it asks for each only once.
// Any arguments after RelayFlag say where to call mpirun back.
func Relay(args []string) (status int, err error) {
	r, w := io.Reader(os.Stdin), io.Writer(stdio.Descriptor(unix.Stdout))
	if len(args) > 0 {
		conn, err := callBack(args)
		if err != nil {
			return 0, err
		}
		r, w = conn, conn
	}
	up, err := Connect(r, w)
	if err != nil {
		return 0, err
	}
	_ = os.Chdir(up.Setup.Dir) // for relative paths among ssh's arguments; the agent reports a failure
	tree := StartTree(up.Job, up.Setup, hosts.Allocation{}, true)
	defer tree.Close()
	signals := proc.CatchTerminationSignals()
	cache := pmi.NewCache(up.Send, func(host int, a pmi.KeyReply) { tree.Send(host, a) })
	for {
		select {
		case <-up.Commands.Ready:
			for _, m := range up.Commands.Take() {
				cache.Receive(m.Body)
				if _, cached := m.Body.(pmi.KeyReply); !cached {
					tree.Send(m.Host, m.Body)
				}
			}
		case <-tree.Events.Ready:
			for _, m := range tree.Events.Take() {
				if request, ok := m.Body.(pmi.KeyRequest); ok {
					cache.Ask(m.Host, request.Key)
				} else {
					up.link.outbox.Put(m.Host, m.Body)
				}
			}
		case sig := <-signals:
			// A batch system signals every process. If that breaks the link upwards, the ranks still get their grace period.
			tree.closeDelay = exitDelay + up.Job.Settings.Grace
			up.Send(message.Signalled{Signal: sig.(unix.Signal), ToAgent: true})
		case <-up.Broken:
			return 0, nil
		case <-up.Silent:
			return proc.StatusFailed, nil
		}
	}
}
