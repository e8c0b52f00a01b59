package meet

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/tutti-mpi/tutti/internal/group"
	"github.com/tutti-mpi/tutti/internal/transport/tcp"
)

// When two groups meet, each pair of different worlds that has no connection makes one. The lower
// name calls, and says who it is. The other answers with a byte once the connection is the pair's.

// mostDialing bounds the calls that a rank makes at once.
const mostDialing = 32

// unlinked returns, by rank, the guests that have no connection yet, and that call this rank or are to be called.
func (g *Guests) unlinked(remote *group.Group, callers bool) map[int]*guest {
	found := g.of(remote)
	g.changing.Lock() // a connection that has been answered is waited for
	defer g.changing.Unlock()
	for rank, u := range found {
		if u.linked || (u.Compare(g.Self.Name) < 0) != callers {
			delete(found, rank)
		}
	}
	return found
}

// Expect answers those of the group that will call, until ctx ends. It returns where, or "" if none will.
func (g *Guests) Expect(ctx context.Context, remote *group.Group) (string, error) {
	g.mu.Lock()
	tcp.MakeRoom(len(g.byName) + int(g.first))
	g.mu.Unlock()
	callers, far := map[Name]*guest{}, false
	for _, u := range g.unlinked(remote, true) {
		callers[u.Name], far = u, far || u.Host != g.Host
	}
	if len(callers) == 0 {
		return "", nil
	}
	address, err := g.listen(ctx, far, func(c call) {
		var name Name
		if binary.Read(c, binary.LittleEndian, &name) != nil || callers[name] == nil || g.link(ctx, callers[name], c, true) != nil {
			c.hangUp() // the caller reports it
		}
	}, func(error) {}) // and a refusal too
	return address.String(), err
}

// Call connects to those of the group that expect it, given what each got from Expect.
func (g *Guests) Call(remote *group.Group, addresses []string) (err error) {
	var calls sync.WaitGroup
	var failed sync.Once
	turns := make(chan struct{}, mostDialing)
	for rank, u := range g.unlinked(remote, false) {
		turns <- struct{}{}
		calls.Go(func() {
			defer func() { <-turns }()
			if why := g.call(u, addresses[rank]); why != nil {
				failed.Do(func() { err = fmt.Errorf("cannot reach %v: %w", u.Member, why) })
			}
		})
	}
	calls.Wait()
	return err
}

var errOneSided = errors.New("an earlier connection between the two is broken, and only one has noticed yet")

func (g *Guests) call(u *guest, at string) error {
	u.dialing.Lock() // another thread may be meeting it too
	defer u.dialing.Unlock()
	g.mu.Lock()
	linked := u.linked
	g.mu.Unlock()
	if linked {
		return nil
	} else if at == "" {
		return errOneSided
	}
	address, err := ParseAddress(at)
	if err != nil {
		return err
	}
	c, err := g.dial(address, time.Time{}, func(c call) error {
		if err := binary.Write(c, binary.LittleEndian, g.Self.Name); err != nil {
			return err
		}
		_, err := io.ReadFull(c, make([]byte, 1))
		return err
	})
	if err != nil {
		return err
	}
	err = g.link(context.Background(), u, c, false)
	if err != nil {
		c.hangUp()
	}
	return err
}

// link gives the engine a connection, unless the meeting is over.
func (g *Guests) link(meeting context.Context, u *guest, c call, answer bool) error {
	g.changing.Lock()
	defer g.changing.Unlock()
	if u.linked || meeting.Err() != nil {
		return errOneSided
	}
	if answer {
		if _, err := c.Write([]byte{0}); err != nil {
			return err
		}
	}
	if err := g.sockets.Keep(int(u.peer), c.plain, c.Conn); err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	u.linked = true
	return nil
}

// Confirm is for when all the calls are over. It returns an error if one that this rank expected has not been kept.
func (g *Guests) Confirm(remote *group.Group) error {
	for _, u := range g.unlinked(remote, true) {
		return fmt.Errorf("have no connection from %v (see ulimit -n)", u.Member)
	}
	return nil
}
