package launch

import (
	"encoding/gob"
	"fmt"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/profile/record"
)

// protocol names the messages of this file and of pmi. Change it with any of them.
const protocol = 4

// letter is an order for a host, or an event from one.
type letter struct {
	Host int // or everyone
	Body any
}

const (
	nobody   = -1
	everyone = -2
)

// Orders.
type (
	// setup is the first. It is data, so no shell sees any of it.
	setup struct {
		Args, Env []string // mpirun's
		Dir       string
		Umask     int
		Merged    bool          // standard output and error lead to one place
		Srun      bool          // rather than ssh
		DNSWait   time.Duration // for a name that does not resolve yet
		Sites     []site        // the receiver, then those that it is to start
		Home      bool          // the receiver shares mpirun's terminal and standard input
	}
	begin struct{ Share pmi.Share }
	// pass signals the ranks, and the job goes on.
	pass struct {
		Signal    syscall.Signal
		Delivered bool // Ctrl-Z has stopped the ranks on mpirun's host
	}
	// interrupt starts the grace period.
	interrupt struct{ Signal syscall.Signal }
	// spareDetached says that every rank has ended by itself.
	spareDetached struct{}
	// stop signals the ranks and all that they have started, and soon kills them.
	stop struct {
		Signal syscall.Signal
		Spare  int // a rank that is not to get the signal, or nobody
	}
	input   struct{ Data []byte } // for rank 0; empty at the end
	written struct {
		Stream stream
		Open   bool // there is still a reader
	}
)

// Events. Those of one rank come in order, and "exited" is its last.
type (
	ready struct {
		Full     int       // how many ranks fill the host
		Problems []problem // by program
	}
	remarked struct{ Lines []string }
	failed   struct {
		Rank    int // nobody if it is the host that failed
		Problem problem
	}
	misspoke struct { // it broke the rules of PMI
		Rank int
		How  string
	}
	aborted struct {
		Rank int
		Code string
	}
	exited struct {
		Rank    int
		Status  unix.WaitStatus
		Stage   pmi.Stage
		Stopped bool // its node had been told to stop
	}
	// signalled is a signal that ends the job, and came to the host from outside it.
	signalled struct {
		Signal  syscall.Signal
		ToAgent bool // rather than to the ranks' process group
	}
	// graceUse comes from each host within about killDelay of the start of the grace period.
	graceUse struct {
		Caught  bool // an MPI program had a handler for the signal
		Running bool // a process that does not ignore the signal has survived it
	}
	output struct {
		Stream stream
		Data   []byte // empty at the end
	}
	consumed struct{} // the last input
	emptied  struct{} // no process is left
	finished struct{} // and their output has been written; nothing follows
	lost     struct {
		Why    string
		Behind []int // the hosts that were reached through this one
	}
)

// What concerns only the two ends of a link.
type (
	beat struct{}
	hold struct{ On bool } // the sender is being suspended, so its silence means nothing
)

// stream is a rank's standard output or error. That of a spawned job has the negative of its number.
type stream struct{ Rank, FD int }

// problem is an error that can travel. The zero value is none.
type problem struct {
	Status int
	Text   string
}

func problemOf(err error) problem {
	if err == nil {
		return problem{}
	}
	return problem{statusOf(err), err.Error()}
}

// registerMessages is left until a link needs it, which a job on one machine never does.
var registerMessages = sync.OnceFunc(func() {
	for _, body := range []any{
		setup{}, begin{}, pass{}, stop{}, input{}, written{}, pmi.Answer{}, pmi.Release{},
		ready{}, remarked{}, failed{}, misspoke{}, aborted{}, exited{}, output{}, consumed{}, emptied{}, finished{}, lost{},
		pmi.Put{}, pmi.Wanted{}, pmi.Waiting{}, pmi.Entered{}, beat{}, hold{},
		interrupt{}, spareDetached{}, signalled{}, graceUse{},
		asked{}, answered{},
		askTime{}, toldTime{}, setClock{}, record.Rank{},
		look{}, sketch{}, stalled{}, seen{}, sketched{},
	} {
		gob.RegisterName(fmt.Sprintf("%T", body), body)
	}
})
