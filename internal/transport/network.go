package transport

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/tutti-mpi/tutti/internal"
	"github.com/tutti-mpi/tutti/internal/bootstrap"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/reach"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/netconn"
	"github.com/tutti-mpi/tutti/internal/secure"
	"github.com/tutti-mpi/tutti/internal/settings"
	"github.com/tutti-mpi/tutti/internal/transport/ofi"
	"github.com/tutti-mpi/tutti/internal/transport/shm"
	"github.com/tutti-mpi/tutti/internal/transport/tcp"
)

// secretKey is for rank 0's version, a slash, and the job's secret.
const secretKey = "tutti-secret"

// Rank is what a Place needs of the rank that it serves.
type Rank interface {
	Name() string
	Abort(status int)
}

// Network is a rank's way to the peers that shared memory does not reach. It is its engine's Carrier.
type Network struct {
	launcher bootstrap.Launcher
	values   settings.Values
	secret   func() (secure.Secret, error)
	sockets  *tcp.Endpoint // or nil
	fabric   *ofi.Endpoint // or nil
	engine   *engine.Engine
	rank     Rank

	cards          sync.Map // by peer, as far as they are known
	warned, ending sync.Once

	mu      sync.Mutex
	changed sync.Cond // either of these has:
	wanted  []int     // peers that connectWanted has yet to take
	closed  bool
}

// publish opens the endpoints, and puts what others need of them. A barrier must follow.
func publish(launcher bootstrap.Launcher, values settings.Values, spans bool) (*Network, error) {
	n := &Network{launcher: launcher, values: values}
	n.changed.L = &n.mu
	n.secret = sync.OnceValues(func() (secure.Secret, error) {
		secret, err := launcher.Get(secretKey)
		if err != nil {
			return "", fmt.Errorf("rank 0 has another version of Tutti, or other transports: %w", err)
		}
		secret, same := strings.CutPrefix(secret, internal.VersionText()+"/")
		if !same {
			return "", shm.OtherVersion(0)
		}
		return secure.Secret(secret), nil
	})
	own := card{terms: values.Terms()}
	own.host, _ = os.Hostname() // only messages use it
	if !values.Transports.Has(settings.TCP | settings.Fabric) {
		return nil, fault.New(fault.Arg, "the job has ranks on several nodes, and --mca btl (the transports setting) allows no network: add tcp or ofi")
	}
	if err := errors.Join(n.openFabric(&own, spans), n.openSockets(&own, spans)); err != nil {
		return nil, err
	}
	if launcher.Rank() == 0 {
		if err := launcher.Put(secretKey, internal.VersionText()+"/"+string(secure.NewSecret())); err != nil {
			return nil, errors.New("the launcher would not take the job's secret") // err would show it
		}
	}
	return n, launcher.Put(cardKey(launcher.Rank()), own.String())
}

func (n *Network) openFabric(own *card, spans bool) error {
	forced := !n.values.Transports.Has(settings.TCP)
	switch {
	case forced && n.values.TLS:
		return fault.New(fault.Arg, "the tls setting needs TCP, which --mca btl (the transports setting) leaves out")
	case !forced && (!n.values.Transports.Has(settings.Fabric) || n.values.TLS || !spans || !ofi.Present()):
		return nil
	}
	c := ofi.Config{Rank: n.launcher.Rank(), Size: n.launcher.Size(), HardwareOnly: !forced, OneNode: !spans, Secret: n.secret}
	if forced { // otherwise the setting is meant for TCP, and must not cost a job its InfiniBand
		c.Allow = n.allowed()
	}
	fabric, err := ofi.Open(c)
	switch {
	case err == nil:
		n.fabric, own.provider, own.address = fabric, fabric.Provider(), fabric.Address()
	case forced:
		return err
	case n.launcher.Rank() == 0:
		fmt.Fprintf(os.Stderr, "tutti: %s has RDMA hardware, but the job uses TCP: %v\n", own.host, err)
	}
	return nil
}

// allowed returns the filter for a fabric that runs over IP, or nil.
func (n *Network) allowed() func(netip.Addr) bool {
	if n.values.Interfaces == "" {
		return nil
	}
	own, _ := reach.Addresses(n.values.Interfaces) // with none, nothing is allowed
	return func(a netip.Addr) bool {
		return slices.ContainsFunc(own, func(p netip.Prefix) bool { return p.Addr() == a })
	}
}

func (n *Network) openSockets(own *card, spans bool) (err error) {
	if !n.values.Transports.Has(settings.TCP) {
		return nil
	}
	c := tcp.Config{Rank: n.launcher.Rank(), Size: n.launcher.Size(), Settings: n.values}
	c.Own = []netip.Prefix{netip.PrefixFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), 8)}
	if spans {
		c.Own, err = reach.Addresses(n.values.Interfaces)
		if err != nil {
			return err
		}
	}
	n.sockets, err = tcp.Listen(c)
	if err != nil {
		return err
	}
	own.port, own.probePort = n.sockets.Ports()
	for _, p := range c.Own {
		own.addresses = append(own.addresses, p.Addr())
	}
	return nil
}

func (n *Network) start(e *engine.Engine, rank Rank) error {
	// Now, so that answering a peer never needs the launcher, which may have been told that this rank is done.
	secret, err := n.secret()
	if err != nil {
		return err
	}
	var fabric netconn.Fabric
	n.engine, n.rank = e, rank
	if n.fabric != nil {
		fabric = n.fabric
	}
	if err := e.Net.Start(n, fabric, n.values.Silence); err != nil {
		return fmt.Errorf("join the network: %w", err)
	}
	if n.sockets != nil {
		n.sockets.Serve(secret, &e.Net, n.warn, func(err error) { n.Lost(-1, err) })
	}
	go n.connectWanted()
	return nil
}

func (n *Network) nameOf(peer int) string {
	name := "rank " + strconv.Itoa(peer)
	if c, known := n.cards.Load(peer); known {
		name += " on " + c.(card).host
	}
	return name
}

const (
	// BlameDelay lets the launcher, which knows how a rank died, end the job first.
	BlameDelay = 2 * time.Second
	// nameDelay bounds the wait for a launcher that may be out of reach too.
	nameDelay = 300 * time.Millisecond
)

// Lost is part of engine.Connector. It ends the job.
func (n *Network) Lost(peer int, why error) {
	go n.ending.Do(func() {
		what := "the network has failed"
		if peer >= 0 {
			go n.fetchCards([]int{peer}) //nolint:errcheck // only for the host's name
			time.Sleep(nameDelay)
			if errors.Is(why, engine.ErrClosed) || errors.Is(why, syscall.ECONNREFUSED) {
				time.Sleep(BlameDelay - nameDelay)
			}
			what = "cannot reach " + n.nameOf(peer)
		}
		if bootstrap.Interrupted(n.launcher) {
			return
		}
		fmt.Fprintf(os.Stderr, "tutti: %s: %s: %v\n", n.rank.Name(), what, why)
		n.rank.Abort(1)
	})
}

func (n *Network) close() {
	n.mu.Lock()
	n.closed = true
	n.changed.Signal()
	n.mu.Unlock()
	if n.sockets != nil {
		n.sockets.Close()
	}
	if n.fabric != nil {
		n.fabric.Close()
	}
}
