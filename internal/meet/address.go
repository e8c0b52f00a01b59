// Package meet connects processes of different worlds: through ports, which are found by
// name, and then pair by pair, as guests of one another's engines.
//
// Every listener has a random secret of its own, which is part of its address. A caller
// proves that it knows it (see package secure) before anything else is read.
package meet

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

// LongestAddress is what MPI_MAX_PORT_NAME holds.
const LongestAddress = 255

const scheme = "tutti"

// Address is all that is needed to call a listener.
type Address struct {
	secret secure.Secret
	host   uint64 // that has its Unix socket, or 0 if there is none
	port   int    // 0 if it has no TCP
	ips    []netip.Addr
}

// socket returns the abstract name, which anyone can list, so it must not give the secret away.
func (a Address) socket() string {
	return "@tutti-port-" + hex.EncodeToString(a.secret.Sign("socket")[:12])
}

// String gives the fields between slashes, with as many IP addresses as fit.
func (a Address) String() string {
	text := fmt.Sprintf("%s/%d/%s/%x/%d", scheme, internal.Version(), string(a.secret), a.host, a.port)
	for _, ip := range a.ips {
		if longer := text + "/" + ip.String(); len(longer) <= LongestAddress {
			text = longer
		}
	}
	return text
}

// ParseAddress is the inverse of String. Its errors do not show a secret.
func ParseAddress(text string) (Address, error) {
	fields := strings.Split(strings.TrimSpace(text), "/")
	switch {
	case len(fields) < 2 || fields[0] != scheme:
		return Address{}, fmt.Errorf("%.40q is not a name from Tutti's MPI_Open_port", text)
	case fields[1] != internal.VersionText():
		return Address{}, fmt.Errorf("the port is of another version of Tutti (protocol %.10s, not %d)", fields[1], internal.Version())
	case len(fields) < 5:
		return Address{}, errors.New("the port's name is cut short")
	}
	host, err := strconv.ParseUint(fields[3], 16, 64)
	port, portErr := strconv.ParseUint(fields[4], 10, 16)
	a := Address{secret: secure.Secret(fields[2]), host: host, port: int(port)}
	for _, field := range fields[5:] {
		ip, bad := netip.ParseAddr(field)
		a.ips, err = append(a.ips, ip), errors.Join(err, bad)
	}
	if errors.Join(err, portErr) != nil || (a.port == 0) != (a.ips == nil) {
		return Address{}, errors.New("the port's name is garbled or cut short")
	}
	return a, nil
}
