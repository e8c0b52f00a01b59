package bind

import (
	"bufio"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/bootstrap"
	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
)

// Two requests reach the launcher from C code that cannot call Go: an abort, which may come from a signal handler or a
// forked child, and a finalize that is put off until the process exits. Each is a line of PMI-1, sent on a socket.

// SendAtExit has a request sent on a socket when the process exits. It is C code, so the core's main package sets it.
var SendAtExit func(socket int, request string)

// HoldExit implements core.Options.HoldExit. The core's main package sets it too.
var HoldExit func() (waiting func() bool, release func())

// shareLauncherSocket gives the front that socket. If the launcher speaks another protocol, it leads to relay.
func shareLauncherSocket(launcher bootstrap.Launcher) error {
	switch l := launcher.(type) {
	case *bootstrap.Singleton:
	case interface{ Socket() int }:
		program.Front.PMIFD.Store(int32(l.Socket()))
	default:
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return fmt.Errorf("make a socket for MPI_Abort: %w", err)
		}
		_ = unix.SetNonblock(pair[1], true) // fails only for a bad descriptor
		go relay(os.NewFile(uintptr(pair[1]), "relay"), launcher)
		program.Front.PMIRelayed.Store(1)
		program.Front.PMIFD.Store(int32(pair[0]))
	}
	return nil
}

// relay carries out the two requests, and answers each when it is done.
func relay(socket *os.File, l bootstrap.Launcher) {
	for requests := bufio.NewScanner(socket); requests.Scan(); {
		var status int
		if _, err := fmt.Sscanf(requests.Text(), "cmd=abort exitcode=%d", &status); err == nil {
			l.Abort(status)
		} else {
			_ = l.Finalize() // the process is exiting
		}
		_, _ = socket.WriteString("\n")
	}
}

// finalizeAtExit implements core.Options.FinalizeAtExit.
func finalizeAtExit() bool {
	socket := int(program.Front.PMIFD.Load())
	if socket >= 0 {
		SendAtExit(socket, string(pmi.FinalizeRequest.Bytes()))
	}
	return socket >= 0
}
