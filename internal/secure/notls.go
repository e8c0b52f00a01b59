//go:build notls

package secure

import (
	"errors"
	"net"
)

// The C library's usual core is built without TLS, which would add a quarter to every rank's
// memory. The library loads a core with TLS when the tls setting is on.
func encrypt(net.Conn, []byte, bool) (net.Conn, error) {
	return nil, errors.New("TUTTI_TLS must be set before the program's first MPI call")
}
