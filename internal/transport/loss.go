package transport

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/tutti-mpi/tutti/internal/bootstrap"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/secure"
)

// A peer that is out of reach ends the job, unless that is fault-tolerant. Then the launcher alone says who has died.
// If it has not said so of the peer after a short while, the rank reports the peer, and the launcher kills one of the two.

const (
	// LauncherDelay lets the launcher, which knows how a rank died, act first.
	LauncherDelay = 2 * time.Second
	// nameDelay bounds the wait for a launcher that may be out of reach too.
	nameDelay = 300 * time.Millisecond
)

// setupError is a reason why two ranks cannot connect that lies in how the job was started.
type setupError struct{ error }

// isFailure reports whether a loss comes from a failed rank, host or link, and not from a mistake of the user's.
func isFailure(why error) bool {
	_, inSetup := errors.AsType[setupError](why)
	return !inSetup && !errors.Is(why, secure.ErrMismatch) && !errors.Is(why, syscall.EFAULT)
}

// Lost is called by the engine when a peer cannot be reached, or with -1 when the network has failed.
func (n *Network) Lost(peer int, why error) {
	if _, again := n.lost.LoadOrStore(peer, true); again {
		return
	}
	if supervisor, ok := n.launcher.(bootstrap.Supervisor); ok && supervisor.FaultTolerant() && peer >= 0 && isFailure(why) {
		go n.reportUnreachable(supervisor, peer, why)
	} else {
		go n.ending.Do(func() { n.endJob(peer, why) })
	}
}

// delayFor returns how long the launcher is given to act on a loss by itself.
func delayFor(why error) time.Duration {
	if errors.Is(why, engine.ErrClosed) || errors.Is(why, syscall.ECONNREFUSED) {
		return LauncherDelay
	}
	return nameDelay
}

func (n *Network) reportUnreachable(supervisor bootstrap.Supervisor, peer int, why error) {
	defer n.lost.Delete(peer) // the launcher ignores a report about a rank that has finalized, which may yet begin another session
	time.Sleep(delayFor(why))
	if n.engine.Net.Misses(peer) && supervisor.ReportUnreachable(peer, why.Error()) != nil {
		n.ending.Do(func() { n.endJob(peer, why) })
	}
}

func (n *Network) endJob(peer int, why error) {
	what := "the network has failed"
	if peer >= 0 {
		go n.fetchAddresses([]int{peer}) //nolint:errcheck // only for the host's name
		time.Sleep(delayFor(why))
		what = "cannot reach " + n.nameOf(peer)
	}
	if bootstrap.Interrupted(n.launcher) {
		return
	}
	fmt.Fprintf(os.Stderr, "tutti: %s: %s: %v\n", n.rank.Name(), what, why)
	n.rank.Abort(1)
}

// Failed is called by the engine for a peer that has died. It is dialed no more, and if it was only cut off it cannot connect again.
func (n *Network) Failed(peer int) {
	if n.sockets != nil {
		go n.sockets.Exclude(peer)
	}
}
