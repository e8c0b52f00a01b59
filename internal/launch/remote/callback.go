package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tutti-mpi/tutti/internal/launch/hosts"
	"github.com/tutti-mpi/tutti/internal/multihome"
	"github.com/tutti-mpi/tutti/internal/secure"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// Not every starter gives each host a standard input and output of its own: srun sends its input to every task of a
// step, and pbs_tmrsh gives a task none. A relay that they or blaunch start calls mpirun back, over TCP.
//
// The relay's arguments are mpirun's port and addresses. Both ends prove that they know a secret, and begin TLS. The
// relay then sends its host's name, as a line. The secret admits each host once, and is not the one that ranks use.
const (
	// SecretVariable carries that secret through the starter.
	SecretVariable = "TUTTI_INTERNAL_CALLBACK"
	// pbsCookie is the secret under pbs_tmrsh, which carries no variables. PBS gives it to the tasks of one job alone.
	pbsCookie = "PBS_JOBCOOKIE"
)

// mpirun's and a relay's parts in the handshake.
var (
	listenerParams = secure.Params{Self: 0, Peer: secure.AnyPeer, TLS: true}
	callerParams   = secure.Params{Self: 1, Peer: 0, TLS: true}
)

// A callback is one host's connection, or else why there will be none.
type callback struct {
	conn   net.Conn
	socket *net.TCPConn // under conn
	why    string
}

// callbackListener is mpirun's port, which is open until every host has called or failed.
type callbackListener struct {
	args    []string // for a relay
	secret  secure.Secret
	results map[string]chan callback // by host name; each receives once

	listener net.Listener
	mu       sync.Mutex
	settled  map[string]bool
}

func listenForCallbacks(nodes []hosts.Node, secret secure.Secret, ports settings.Ports) (*callbackListener, error) {
	own, err := multihome.Addresses("") // the interfaces setting is for ranks, and may name none of this host's
	if err != nil {
		return nil, err
	}
	bound, err := multihome.Listen(own, ports)
	if err != nil {
		return nil, err
	}
	var addresses []string
	for _, p := range own {
		addresses = append(addresses, p.Addr().String())
	}
	c := &callbackListener{
		args: []string{RelayFlag, strconv.Itoa(bound.Port), strings.Join(addresses, ",")}, secret: secret,
		results: map[string]chan callback{}, settled: map[string]bool{},
	}
	for _, node := range nodes {
		c.results[node.Name] = make(chan callback, 1)
	}
	c.listener, err = bound.Open()
	if err != nil {
		return nil, err
	}
	go func() {
		err := multihome.Serve(c.listener, c.admit)
		for name := range c.results { // all are settled if the listener was closed
			c.settle(name, callback{why: err.Error()})
		}
	}()
	return c, nil
}

func (c *callbackListener) admit(socket net.Conn) {
	_ = socket.SetDeadline(time.Now().Add(multihome.HandshakeTimeout)) // fails only once it is closed
	var name string
	conn, _, err := c.secret.Authenticate(socket, listenerParams)
	if err == nil {
		_, err = fmt.Fscanln(conn, &name) // which reads no further than the line
	}
	_ = socket.SetDeadline(time.Time{})
	if err != nil || !c.settle(name, callback{conn: conn, socket: socket.(*net.TCPConn)}) {
		socket.Close()
	}
}

// settle gives a host its result. It reports false if the host has one already, or is not of this job.
func (c *callbackListener) settle(name string, result callback) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.results[name] == nil || c.settled[name] {
		return false
	}
	c.settled[name] = true
	if len(c.settled) == len(c.results) {
		c.listener.Close()
	}
	c.results[name] <- result
	return true
}

// callBack is a relay's side. Its arguments are the port, the addresses and, except under srun, this host's name.
func callBack(args []string) (io.ReadWriter, error) {
	secret := secure.Secret(cmp.Or(os.Getenv(SecretVariable), os.Getenv(pbsCookie)))
	os.Unsetenv(SecretVariable)
	args = append(args, os.Getenv("SLURMD_NODENAME"))
	if len(args) < 3 || secret == "" {
		return nil, errors.New(RelayFlag + " is for mpirun's use, and the starter must pass on " + SecretVariable)
	}
	port, _ := strconv.Atoi(args[0]) // mpirun wrote these
	var addresses []netip.Addr
	for text := range strings.SplitSeq(args[1], ",") {
		address, _ := netip.ParseAddr(text)
		addresses = append(addresses, address)
	}
	var dialer multihome.Dialer
	dialer.Own, _ = multihome.Addresses("") // they only order the attempts
	ctx, cancel := context.WithTimeout(context.Background(), callbackLimit)
	defer cancel()
	conn, err := dialer.Dial(ctx, addresses, port, func(socket *net.TCPConn) (net.Conn, error) {
		conn, _, err := secret.Authenticate(socket, callerParams)
		return conn, err
	})
	if err != nil {
		return nil, fmt.Errorf("%s cannot connect to mpirun; to pass a firewall, give --ports or --starter ssh: %w", args[2], err)
	}
	_, err = fmt.Fprintln(conn, args[2])
	return conn, err
}

// callbackLimit is below the default silence, so that mpirun can still show why a relay could not connect.
const callbackLimit = 25 * time.Second
