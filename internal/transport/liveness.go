package transport

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/bootstrap"
	"github.com/tutti-mpi/tutti/internal/rt/group"
)

// Not every launcher ends a job when a rank dies: srun does not, without -K. Under any launcher but Tutti's, the ranks
// therefore monitor each other. Each keeps a liveness socket to its node's first rank, and both ends send a byte on it
// when they finalize. Each node's first rank also connects to the next node's.

// monitorNode ends the job if a liveness socket closes without a byte, or the launcher goes away.
func (p *Placement) monitorNode(rank Rank) {
	end := func(delay time.Duration, why string) {
		time.Sleep(delay)
		if !p.finished.Load() {
			// Not os.Stderr, which dies of a pipe that nobody reads any more.
			_, _ = unix.Write(unix.Stderr, fmt.Appendf(nil, "tutti: %s: %s\n", rank.Name(), why))
			rank.Abort(1)
		}
	}
	for index, fd := range p.livenessFDs {
		_ = unix.SetNonblock(fd, true) // fails only for a bad descriptor
		socket := os.NewFile(uintptr(fd), "liveness")
		p.liveness = append(p.liveness, socket)
		go func() {
			if _, err := socket.Read(make([]byte, 1)); err != nil {
				end(LauncherDelay, fmt.Sprintf("rank %d, on the same host, has ended without calling MPI_Finalize", p.Members[index]))
			}
		}()
	}
	if p.foreign != nil {
		p.foreign.OnExit(func() { end(LauncherDelay/2, "its launcher has gone") })
	}
}

// MonitorNextNode connects to the next node's first rank, if this rank monitors it. That is safe only if all ranks will
// stay until this one finalizes.
func (p *Placement) MonitorNextNode() {
	if p.nextNode >= 0 {
		p.Network.engine.Net.ConnectNow(p.nextNode)
	}
}

// maxPrefetched bounds the work of PrefetchAddresses, which grows with the square of the job.
const maxPrefetched = 1024

// PrefetchAddresses fetches every rank's address for a later session, since a launcher other than Tutti's stops
// answering once a rank has finalized. It reports false if they are needed, and there are too many or the launcher may
// have lost some.
func (p *Placement) PrefetchAddresses() bool {
	if p.Network == nil || p.foreign == nil {
		return true
	}
	if p.size > maxPrefetched || !bootstrap.KeepsValues(p.foreign) {
		return false
	}
	_ = p.Network.fetchAddresses(group.Consecutive(0, p.size)) // a session that needs one will say what is wrong
	return true
}

// Finish tells the node's other ranks that this one may exit.
func (p *Placement) Finish() {
	if !p.finished.Swap(true) {
		for _, socket := range p.liveness {
			// Not by Write, since the other end may have gone, and SIGPIPE is the program's.
			if conn, err := socket.SyscallConn(); err == nil {
				_ = conn.Control(func(fd uintptr) { _ = unix.Send(int(fd), []byte{0}, unix.MSG_NOSIGNAL) })
			}
		}
	}
}
