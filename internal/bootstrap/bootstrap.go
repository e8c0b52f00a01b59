// Package bootstrap is all that a rank needs of the launcher that started it.
//
// Launcher is the contract. Packages pmi and pmix implement it for launchers that serve PMI-1 and PMIx, and Singleton
// for a process that was started without one. To add a protocol, implement Launcher, choose it in Connect, and add it to TestConformance.
package bootstrap

import "github.com/tutti-mpi/tutti/internal/bootstrap/pmi"

// Launcher is a rank's connection to whatever started its job. Any goroutine may call any method, but a call other
// than Abort may wait for an earlier one to return. After Finalize only Abort is sure to work.
type Launcher interface {
	// Rank is from 0 to Size-1. Neither asks the launcher.
	Rank() int
	Size() int
	// Nodes returns a number for the node of each rank, or nil if the launcher does not say.
	Nodes() ([]int32, error)
	// AppNum returns which of the job's programs this rank runs, counting from 0.
	AppNum() (int, error)
	// UniverseSize returns how many processes there is room for, the running ones included, or 0 if that is not known.
	UniverseSize() int

	// Put stores a value that every rank can get after the next Fence. A key has 1 to 63 bytes and a value at most
	// 1,023, and neither may hold a space, '=', newline or NUL. A key ends in '-' and the rank that puts it, which only
	// rank 0 may leave out. It is put only once.
	Put(key, value string) error
	// Fence returns when every rank has called it.
	Fence() error
	// Get returns a stored value. A missing key is an error: Get does not wait for it.
	Get(key string) (string, error)
	// GetMany returns the values of the keys that have one, and an error if any has none.
	GetMany(keys []string) (map[string]string, error)

	// Publish makes a port known to the job under a service name, which has the form of a key. The port is any text
	// of up to 255 bytes. Publishing a service twice is an error.
	Publish(service, port string) error
	// Lookup returns a service's port, or "" if the service is not published.
	Lookup(service string) (string, error)
	// Unpublish removes a service. It is an error if the service is not published.
	Unpublish(service string) error

	// OnExit arranges for gone to be called, on another goroutine, if the launcher goes away.
	OnExit(gone func())
	// Abort asks the launcher to end the whole job with an exit status. The caller then exits.
	Abort(status int)
	// Finalize tells the launcher that this rank's exit is no longer a failure.
	Finalize() error
}

// Supervisor is a Launcher that is Tutti's own. When a rank dies it ends the job, or announces the death if the job is
// fault-tolerant. It answers until the last rank has exited. Under any other launcher the ranks must watch each other.
type Supervisor interface {
	Launcher
	// SameVersion reports whether the launcher can read this build's shared memory, as hang reports require.
	SameVersion() bool
	// ShareWaitStates passes the launcher the file that holds, from offset on, the wait states of a node's ranks.
	ShareWaitStates(fd, offset, ranks int)
	// SourceLine returns the place in the program of a return address, such as "solver.c:88", or "". If the address is
	// in CPython or mpi4py, only pmi.Supervisor.PythonLine can tell the place.
	SourceLine(addr uintptr) (text string, inPython bool)
	// Interrupted reports whether the job is in the grace period after a signal.
	Interrupted() bool
	// AdoptJob makes the launcher responsible for the spawned job at the other end of a socket, which the caller
	// still closes. It returns the CPUs that the job may use.
	AdoptJob(socket int) (cpus []int, err error)
	// Resume undoes Finalize, for a rank that begins another session.
	Resume() error
	// Spawned reports whether this job was started by MPI_Comm_spawn. ParentPort then returns the port to connect to.
	Spawned() bool
	ParentPort() (string, error)

	// FaultTolerant reports whether the launcher has the fault_tolerance setting on. The methods below require that.
	FaultTolerant() bool
	// DeclareSurvivable says that no other rank's start depends on this one any more. From then on its death is
	// announced, through the files of ShareWaitStates. Until then it ends the job.
	DeclareSurvivable() error
	// ReportUnreachable says that the connection to a rank of the job is lost, and that no death has been announced.
	// It returns at once. Unless one of the two dies or finalizes, the launcher soon kills one side, and announces that.
	ReportUnreachable(rank int, why string) error
	// SetIdle says whether the rank has ended its last session, and has begun no other.
	SetIdle(idle bool) error
	// EnterFence returns at once. When the fence is complete, the launcher passes the ticket back through the files of
	// ShareWaitStates: see node.PassFence. A rank's tickets count from 1.
	EnterFence(fence pmi.Fence, ticket uint32) error
}

// Connect connects to the launcher that the environment names, or returns a Singleton if there is none.
// It fails under a launcher that started several processes and speaks no protocol that Tutti knows.
func Connect(getenv func(string) string) (Launcher, error) {
	if own := pmi.WithoutTaken(getenv); needsPMIx(own) {
		return joinByPMIx(own)
	}
	client, err := pmi.Connect(getenv)
	switch {
	case err != nil:
		return nil, err
	case client == nil:
		return new(Singleton), nil
	case client.Foreign():
		return client, nil
	}
	return pmi.Supervisor{Client: client}, nil
}

var _ Supervisor = pmi.Supervisor{}

// RestoreDescriptors replaces the descriptors from the launcher if a wrapper has closed them. It returns the
// environment to use from then on, for Connect too.
func RestoreDescriptors(getenv func(string) string) (func(string) string, error) {
	return pmi.Reattach(getenv)
}

// KeepsValues reports whether the values of a rank that has exited can still be got. If not, such a Get may wait for ever,
// unless the rank is rank 0.
func KeepsValues(l Launcher) bool {
	_, loses := l.(interface{ LosesValuesAtExit() })
	return !loses
}

// Interrupted reports whether the job is in the grace period after a signal. A rank that has exited is then no reason
// to end the others, which may still be saving their work.
func Interrupted(l Launcher) bool {
	supervisor, ok := l.(Supervisor)
	return ok && supervisor.Interrupted()
}
