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

	"github.com/tutti-mpi/tutti/internal"
	"github.com/tutti-mpi/tutti/internal/bootstrap"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/multihome"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/fabric"
	"github.com/tutti-mpi/tutti/internal/secure"
	"github.com/tutti-mpi/tutti/internal/settings"
	"github.com/tutti-mpi/tutti/internal/transport/ofi"
	"github.com/tutti-mpi/tutti/internal/transport/shm"
	"github.com/tutti-mpi/tutti/internal/transport/tcp"
)

// secretKey is the key under which rank 0 puts its version, a slash, and the job's secret.
const secretKey = "tutti-secret"

// Rank is what a Placement needs of the rank that it serves.
type Rank interface {
	Name() string
	Abort(status int)
}

// Network connects a rank to the peers that shared memory does not reach. It is the engine's connector.
type Network struct {
	launcher bootstrap.Launcher
	values   settings.Values
	secret   func() (secure.Secret, error)
	sockets  *tcp.Endpoint // or nil
	fabric   *ofi.Endpoint // or nil
	engine   *engine.Engine
	rank     Rank

	addresses      sync.Map // a peerAddress for each peer whose address has been fetched
	lost           sync.Map // the peers whose loss is being dealt with
	warned, ending sync.Once

	mu      sync.Mutex
	changed sync.Cond // signalled when pending or closed changes
	pending []int     // peers that connectPending has yet to take
	closed  bool
}

// publish opens the endpoints, and puts the rank's address with the launcher. A fence must follow.
func publish(launcher bootstrap.Launcher, values settings.Values, localRank int, spansNodes bool) (*Network, error) {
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
	own := peerAddress{settingsDigest: values.JobHash()}
	own.host, _ = os.Hostname() // only error messages use it
	if !values.Transports.Has(settings.TCP | settings.Fabric) {
		return nil, fault.New(fault.Arg, "the job has ranks on several nodes, and --mca btl (the transports setting) allows no network: add tcp or ofi")
	}
	if err := errors.Join(n.openFabric(&own, localRank, spansNodes), n.openSockets(&own, spansNodes)); err != nil {
		return nil, err
	}
	if launcher.Rank() == 0 {
		if err := launcher.Put(secretKey, internal.VersionText()+"/"+string(secure.NewSecret())); err != nil {
			return nil, errors.New("the launcher would not take the job's secret") // err would show it
		}
	}
	return n, launcher.Put(addressKey(launcher.Rank()), own.String())
}

func (n *Network) openFabric(own *peerAddress, localRank int, spansNodes bool) error {
	forced := !n.values.Transports.Has(settings.TCP)
	switch {
	case forced && n.values.TLS:
		return fault.New(fault.Arg, "the tls setting needs TCP, which --mca btl (the transports setting) leaves out")
	case !forced && (!n.values.Transports.Has(settings.Fabric) || n.values.TLS || !spansNodes || !ofi.Present()):
		return nil
	}
	c := ofi.Config{Rank: n.launcher.Rank(), Size: n.launcher.Size(), LocalRank: localRank, HardwareOnly: !forced, OneNode: !spansNodes, RDMA: n.values.RDMA, FaultTolerant: n.values.FaultTolerance}
	if forced { // otherwise the setting is meant for TCP, and must not cost a job its InfiniBand
		c.Allow = n.allowed()
	}
	opened, err := ofi.Open(c)
	switch {
	case err == nil:
		n.fabric, own.provider, own.fabricAddress = opened, opened.Provider(), opened.Address()
	case forced:
		return err
	case n.launcher.Rank() == 0:
		fmt.Fprintf(os.Stderr, "tutti: %s has RDMA hardware, but the job uses TCP: %v\n", own.host, err)
	}
	return nil
}

// allowed returns the filter that the interfaces setting puts on a fabric that runs over IP, or nil.
func (n *Network) allowed() func(netip.Addr) bool {
	if n.values.Interfaces == "" {
		return nil
	}
	own, _ := multihome.Addresses(n.values.Interfaces) // with none, nothing is allowed
	return func(a netip.Addr) bool {
		return slices.ContainsFunc(own, func(p netip.Prefix) bool { return p.Addr() == a })
	}
}

func (n *Network) openSockets(own *peerAddress, spansNodes bool) (err error) {
	if !n.values.Transports.Has(settings.TCP) {
		return nil
	}
	c := tcp.Config{Rank: n.launcher.Rank(), Size: n.launcher.Size(), Settings: n.values}
	c.Own = []netip.Prefix{netip.PrefixFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), 8)}
	if spansNodes {
		c.Own, err = multihome.Addresses(n.values.Interfaces)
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
		own.ips = append(own.ips, p.Addr())
	}
	return nil
}

func (n *Network) start(e *engine.Engine, rank Rank) error {
	// The secret is fetched now, so that answering a peer never needs the launcher, which may have been told that this rank is done.
	secret, err := n.secret()
	if err != nil {
		return err
	}
	var dataPath *fabric.Endpoint
	n.engine, n.rank = e, rank
	if n.fabric != nil {
		dataPath = n.fabric.Start(secret)
		dataPath.Resolve = n.addToFabric
	}
	if err := e.Net.Start(n, dataPath, n.values.Silence); err != nil {
		return fmt.Errorf("join the network: %w", err)
	}
	if n.sockets != nil {
		n.sockets.Serve(secret, &e.Net, n.warn, func(err error) { n.Lost(-1, err) })
	}
	go n.connectPending()
	return nil
}

func (n *Network) nameOf(peer int) string {
	name := "rank " + strconv.Itoa(peer)
	if c, known := n.addresses.Load(peer); known {
		name += " on " + c.(peerAddress).host
	}
	return name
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
