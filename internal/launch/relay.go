package launch

import (
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// superior is the link to the process that started this one.
type superior struct {
	*link
	setup  setup
	job    *Job // with the environment for this host
	orders *mailbox
	broken chan struct{}
	silent <-chan struct{}
}

// greet opens the link, and waits for the setup.
func greet(r io.Reader, w io.Writer) (*superior, error) {
	if _, err := io.WriteString(w, greeting()); err != nil {
		return nil, err
	}
	s := &superior{link: newLink(), orders: newMailbox(), broken: make(chan struct{})}
	first := make(chan setup, 1)
	go s.transmit(w, s.broken)
	go func() {
		defer close(s.broken)
		_ = s.receive(r, func(host int, order any) { // there is nobody to tell why it ended
			if given, ok := order.(setup); ok {
				first <- given
			} else {
				s.orders.put(host, order)
			}
		})
	}()
	select {
	case s.setup = <-first:
	case <-s.broken:
	case <-time.After(settings.Defaults().Silence):
	}
	if len(s.setup.Sites) == 0 {
		return nil, errors.New("no job came from mpirun")
	}
	var err error
	s.job, err = Parse(s.setup.Args, s.setup.Env)
	if err != nil {
		return nil, err
	}
	s.job.inherited = s.setup.environ()
	s.silent = s.watch(s.job.values.Silence, s.broken)
	return s, nil
}

func (s *superior) tell(event any) { s.outbox.put(s.setup.Sites[0].ID, event) }

// Relay is the main function of the process that ssh or srun starts. It starts
// this host's agent and further hosts, and passes their messages on.
func Relay() int {
	above, err := greet(os.Stdin, descriptor(unix.Stdout))
	if err != nil {
		return Report(err)
	}
	_ = os.Chdir(above.setup.Dir) // for paths among ssh's arguments; the agent reports a failure
	below := grow(above.setup, true, above.job.values, above.job.inherited)
	defer below.close()
	signals := fatalSignals()
	cache := pmi.NewCache(above.tell, func(host int, a pmi.Answer) { below.send(host, a) })
	for {
		select {
		case <-above.orders.filled:
			for _, l := range above.orders.take() {
				cache.Hear(l.Body)
				if _, answered := l.Body.(pmi.Answer); !answered {
					below.send(l.Host, l.Body)
				}
			}
		case <-below.events.filled:
			for _, l := range below.events.take() {
				if wanted, ok := l.Body.(pmi.Wanted); ok {
					cache.Ask(l.Host, wanted.Key)
				} else {
					above.outbox.put(l.Host, l.Body)
				}
			}
		case sig := <-signals:
			// A batch system signals every process. If that breaks the link above, the ranks keep their grace period.
			below.closeDelay = farewell + above.job.values.Grace
			above.tell(signalled{sig.(unix.Signal), true})
		case <-above.broken:
			return 0
		case <-above.silent:
			return statusFailed
		}
	}
}
