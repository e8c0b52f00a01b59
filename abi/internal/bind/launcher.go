package bind

import (
	"github.com/tutti-mpi/tutti/internal/bootstrap"
	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
)

// Two requests reach the launcher from C code that cannot call Go: an abort, which may come from a signal handler,
// and a finalize that is put off until the process exits.

// SendAtExit has a request sent on a socket when the process exits. It is C code, so the core's main package sets it.
var SendAtExit func(socket int, request string)

// pmiSocket returns the launcher's socket, or -1 if it does not speak PMI-1.
func pmiSocket(l bootstrap.Launcher) int {
	if client, ok := l.(interface{ Socket() int }); ok {
		return client.Socket()
	}
	return -1
}

// finalizeAtExit implements core.Options.FinalizeAtExit.
func finalizeAtExit(l bootstrap.Launcher) bool {
	socket := pmiSocket(l)
	if socket >= 0 {
		SendAtExit(socket, string(pmi.FinalizeRequest.Bytes()))
	}
	return socket >= 0
}
