package dynamic

import (
	"encoding/hex"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/tutti-mpi/tutti/internal"
	"github.com/tutti-mpi/tutti/internal/secure"
)

// maxAddress is the longest port name that MPI_MAX_PORT_NAME has room for.
const maxAddress = 255

const scheme = "tutti"

// listenAddress is all that is needed to connect to a listener. Its text is the name of a port.
type listenAddress struct {
	secret secure.Secret
	host   uint64 // the ID of the host, or 0 if there is no Unix socket
	port   int    // 0 if it has no TCP
	ips    []netip.Addr
}

// socket returns the name of the listener's abstract Unix socket. Anyone can list that, so it must not give the secret
// away.
func (a listenAddress) socket() string {
	return "@tutti-port-" + hex.EncodeToString(a.secret.Sign("socket")[:12])
}

// String gives the fields between slashes, with as many IP addresses as fit.
func (a listenAddress) String() string {
	text := fmt.Sprintf("%s/%d/%s/%x/%d", scheme, internal.Version(), string(a.secret), a.host, a.port)
	for _, ip := range a.ips {
		if longer := text + "/" + ip.String(); len(longer) <= maxAddress {
			text = longer
		}
	}
	return text
}

// parseAddress reads what String has written. Its errors never show the secret.
func parseAddress(text string) (listenAddress, error) {
	fields := strings.Split(strings.TrimSpace(text), "/")
	switch {
	case len(fields) < 2 || fields[0] != scheme:
		return listenAddress{}, fmt.Errorf("%.40q is not a name from Tutti's MPI_Open_port", text)
	case fields[1] != internal.VersionText():
		return listenAddress{}, fmt.Errorf("the port is of another version of Tutti (protocol %.10s, not %d)", fields[1], internal.Version())
	case len(fields) < 5:
		return listenAddress{}, errors.New("the port's name is cut short")
	}
	host, err := strconv.ParseUint(fields[3], 16, 64)
	port, portErr := strconv.ParseUint(fields[4], 10, 16)
	a := listenAddress{secret: secure.Secret(fields[2]), host: host, port: int(port)}
	for _, field := range fields[5:] {
		ip, bad := netip.ParseAddr(field)
		a.ips = append(a.ips, ip)
		err = errors.Join(err, bad)
	}
	if errors.Join(err, portErr) != nil || (a.port == 0) != (a.ips == nil) {
		return listenAddress{}, errors.New("the port's name is garbled or cut short")
	}
	return a, nil
}
