package agent

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/layout"
	"github.com/tutti-mpi/tutti/internal/rt/node"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// wakeRetry is the time between tries to wake the ranks, while the agent is out of descriptors.
const wakeRetry = 10 * time.Millisecond

// announcer tells the host's ranks of deaths and of complete fences, through their shared memory. Goroutines may share it.
type announcer struct {
	members []int32 // the host's ranks, in rising order

	mu      sync.Mutex
	control []byte // the control area of their shared file; nil until they have passed that on
	dead    map[int]bool
}

func newAnnouncer(ranks []int) *announcer {
	n := &announcer{dead: map[int]bool{}}
	for _, rank := range ranks {
		n.members = append(n.members, int32(rank))
	}
	return n
}

// attach maps the control area of a file, which the caller still closes. It announces the deaths so far.
func (n *announcer) attach(file *os.File, offset int) error {
	size := layout.WaitRecordsOffset(len(n.members))
	info, err := file.Stat()
	if err != nil || info.Size() < int64(offset+size) {
		return fmt.Errorf("cannot use the ranks' shared memory to announce deaths: %w", cmp.Or(err, errors.New("the file is too short")))
	}
	control, err := unix.Mmap(int(file.Fd()), int64(offset), size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return fmt.Errorf("cannot map the ranks' shared memory to announce deaths: %w", err)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.control != nil {
		_ = unix.Munmap(n.control) // nothing depends on it
	}
	n.control = control
	var dead []int32
	for rank := range n.dead {
		dead = append(dead, int32(rank))
	}
	n.publish(dead)
	return nil
}

// announce takes ranks of the job whose MPI programs have gone. It passes over those that it has had before.
func (n *announcer) announce(ranks ...int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	var news []int32
	for _, rank := range ranks {
		if !n.dead[rank] {
			n.dead[rank] = true
			news = append(news, int32(rank))
		}
	}
	n.publish(news)
}

// publish writes deaths to the shared memory. The caller holds the lock.
func (n *announcer) publish(dead []int32) {
	for n.control != nil && dead != nil && !node.AnnounceDeaths(raw.Addr(&n.control[0]), n.members, dead...) {
		time.Sleep(wakeRetry)
	}
}

// passFences gives some ranks their tickets back.
func (n *announcer) passFences(tickets map[int]uint32) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for index, rank := range n.members {
		ticket, waits := tickets[int(rank)]
		for waits && n.control != nil && !node.PassFence(raw.Addr(&n.control[0]), index, ticket) {
			time.Sleep(wakeRetry)
		}
	}
}
