package launch

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tutti-mpi/tutti/internal/settings"
)

const (
	// farewell is how long an agent has to end its ranks and exit, once its channel is closed.
	farewell = 2 * killDelay
	// dnsRetry is the time between attempts on a name that does not resolve.
	dnsRetry = time.Second
)

// tree is the links from one process to this host's agent and to the relays of further hosts.
type tree struct {
	events  *mailbox
	silence time.Duration
	links   []*link
	routes  map[int]*link // by host
	closing chan struct{}
	running sync.WaitGroup

	closeDelay time.Duration // that close gives each agent

	mu      sync.Mutex
	remotes map[int]bool // the processes of ssh or srun
}

// grow starts agents on the sites of s. The first is this host if here is set.
func grow(s setup, here bool, values settings.Values, env []string) *tree {
	t := &tree{events: newMailbox(), silence: values.Silence, routes: map[int]*link{}, closing: make(chan struct{}), remotes: map[int]bool{}}
	t.closeDelay = farewell
	rest := s.Sites
	if here {
		s.Sites, rest = rest[:1], rest[1:]
		p, err := startLocal(s.Home) // at once, before the caller changes the signals that it inherits
		t.branch(s, true, func() (*peer, error) { return p, err })
	}
	branches := len(rest)
	if values.FanOut > 0 {
		branches = min(branches, int(values.FanOut))
	}
	for s.Home = false; branches > 0; branches-- {
		n := (len(rest) + branches - 1) / branches
		to, srun := rest[0], s.Srun
		s.Sites, rest = rest[:n], rest[n:]
		t.branch(s, false, func() (*peer, error) {
			t.mu.Lock()
			defer t.mu.Unlock()
			p, err := startRemote(to, srun, values, env)
			if err == nil {
				t.remotes[p.pid] = true
			}
			return p, err
		})
	}
	return t
}

func (t *tree) branch(s setup, local bool, start func() (*peer, error)) {
	l := newLink()
	t.links = append(t.links, l)
	var ids []int
	for _, to := range s.Sites {
		t.routes[to.ID], ids = l, append(ids, to.ID)
	}
	l.outbox.put(ids[0], s)
	t.running.Go(func() {
		done := make(chan struct{})
		defer close(done)
		silent := l.watch(t.silence, done)
		for deadline := time.Now().Add(s.DNSWait); ; {
			p, err := start()
			if err != nil {
				t.events.put(ids[0], lost{err.Error(), ids[1:]})
				return
			}
			greeted, why := t.attend(l, p, silent)
			said := p.words.quote()
			if !greeted && strings.Contains(said, "Could not resolve hostname") && time.Until(deadline) > dnsRetry && !within(dnsRetry, t.closing) {
				l.quiet.Store(0)
				continue
			}
			t.events.put(ids[0], lost{why + said, ids[1:]})
			if local && p.status != 0 {
				t.mu.Lock()
				defer t.mu.Unlock()
				sweep(t.remotes) // what the agent's ranks had started
			}
			return
		}
	})
}

// attend serves a link until its process has ended, and says why it did.
func (t *tree) attend(l *link, p *peer, silent <-chan struct{}) (greeted bool, why string) {
	var met atomic.Bool
	broken := make(chan error, 1)
	go func() {
		r := bufio.NewReader(p.channel)
		err := awaitGreeting(r, &p.words) // before writing, since a login script may read
		if err == nil {
			met.Store(true)
			l.quiet.Store(0)
			go l.transmit(p.channel, p.ended)
			err = l.receive(r, t.events.put)
		}
		broken <- err
	}()
	select {
	case err := <-broken:
		if forced := p.end(farewell); !errors.Is(err, io.EOF) {
			why = err.Error()
		} else if forced {
			why = p.name + " closed the channel"
		} else {
			_, how := ending(p.status)
			why = p.name + " " + how
		}
	case <-silent:
		p.end(0)
		why = fmt.Sprintf("it has not answered for %v", t.silence)
	case <-t.closing:
		if met.Load() {
			p.end(t.closeDelay)
		} else {
			p.end(0)
		}
	}
	return met.Load(), why
}

// send passes an order towards its host.
func (t *tree) send(host int, order any) {
	if l := t.routes[host]; l != nil {
		l.outbox.put(host, order)
	} else if host == everyone {
		for _, l := range t.links {
			l.outbox.put(host, order)
		}
	}
}

// close ends every agent, and so whatever ranks are left, and waits for that.
func (t *tree) close() {
	close(t.closing)
	t.running.Wait()
}
