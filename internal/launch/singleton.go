package launch

import (
	"net"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/launch/proc"
	"github.com/tutti-mpi/tutti/internal/report"
)

// IsSingleton reports whether mpiexec's arguments are those that MPICH gives it, in a program
// that has no launcher and wants to spawn: -pmi_args PORT INTERFACE KEY PID, where PID is that of the child it has forked.
func IsSingleton(args []string) bool { return len(args) > 1 && args[0] == "-pmi_args" }

// RefuseSingleton names the fix, and ends the program, which would wait for ever for a connection to its port.
// Closing that connection crashes MPICH, so the signal goes first, and the connection is for a program that survives it.
func RefuseSingleton(args []string) int {
	prefix, _ := proc.Prefix() // it is only for the message
	status := Report(fault.New(fault.Arg, "this program has loaded MPICH rather than Tutti, and cannot spawn through Tutti's mpiexec: "+
		"run it with mpirun -n 1, or first export LD_AUDIT=%s", report.ShellLine(prefix+"/lib/tutti/swap.so")))
	if args[len(args)-1] == strconv.Itoa(os.Getpid()) { // no wrapper lies between, so the parent is the program
		_ = unix.Kill(os.Getppid(), unix.SIGTERM) // it may just have exited
	}
	if conn, err := net.DialTimeout("tcp", net.JoinHostPort("127.0.0.1", args[1]), time.Second); err == nil {
		conn.Close()
	}
	return status
}
