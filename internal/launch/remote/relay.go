package remote

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/launch/message"
	"github.com/tutti-mpi/tutti/internal/launch/proc"
	"github.com/tutti-mpi/tutti/internal/launch/stdio"
)

// Relay is the work of the process that ssh or srun starts. It starts this host's agent and further
// hosts, and passes their messages on. It caches PMI values, so that it asks for each only once.
func Relay() (status int, err error) {
	up, err := Connect(os.Stdin, stdio.Descriptor(unix.Stdout))
	if err != nil {
		return 0, err
	}
	_ = os.Chdir(up.Setup.Dir) // for relative paths among ssh's arguments; the agent reports a failure
	tree := StartTree(up.Job, up.Setup, true)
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
