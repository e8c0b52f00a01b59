package transport

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Not every launcher ends a job when a rank dies: srun does not, without -K. Under any but
// Tutti's, the ranks of a node therefore hold lifelines to its first, on which each says when it
// has finished, and each node's first rank connects to the next node's.

// holdLifelines ends the job if a line closes without a word, or the launcher's socket does.
func (p *Place) holdLifelines(rank Rank) {
	end := func(delay time.Duration, why string) {
		time.Sleep(delay)
		if !p.finished.Load() {
			// Not os.Stderr, which dies of a pipe that nobody reads any more.
			_, _ = unix.Write(unix.Stderr, fmt.Appendf(nil, "tutti: %s: %s\n", rank.Name(), why))
			rank.Abort(1)
		}
	}
	for index, fd := range p.lines {
		_ = unix.SetNonblock(fd, true) // fails only for a bad descriptor
		line := os.NewFile(uintptr(fd), "lifeline")
		p.lifelines = append(p.lifelines, line)
		go func() {
			if _, err := line.Read(make([]byte, 1)); err != nil {
				end(BlameDelay, fmt.Sprintf("rank %d, on the same host, has ended without calling MPI_Finalize", p.Members[index]))
			}
		}()
	}
	if p.foreign != nil {
		p.foreign.OnExit(func() { end(BlameDelay/2, "its launcher has gone") })
	}
}

// WatchNextNode is for a rank whose peers will all stay until it finalizes.
func (p *Place) WatchNextNode() {
	if p.nextNode >= 0 {
		p.Network.engine.Net.ConnectNow(p.nextNode)
	}
}

// mostRemembered bounds the work of Remember, which grows with the square of the job.
const mostRemembered = 1024

// Remember fetches all the addresses, for a later session: a foreign launcher answers no more once a rank has finalized.
// It reports false if they are needed and too many.
func (p *Place) Remember() bool {
	if p.Network == nil || p.foreign == nil {
		return true
	}
	if p.size > mostRemembered {
		return false
	}
	peers := make([]int, p.size)
	for i := range peers {
		peers[i] = i
	}
	_ = p.Network.fetchCards(peers) // a session that needs one will say what is wrong
	return true
}

// Finish tells the node's other ranks that this one may exit.
func (p *Place) Finish() {
	if !p.finished.Swap(true) {
		for _, line := range p.lifelines {
			// Through the raw socket, since the other end may have gone, and SIGPIPE is the program's.
			if raw, err := line.SyscallConn(); err == nil {
				_ = raw.Control(func(fd uintptr) { _ = unix.Send(int(fd), []byte{0}, unix.MSG_NOSIGNAL) })
			}
		}
	}
}
