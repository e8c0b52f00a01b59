package spawn

import (
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
)

// Keeper holds the ties of a rank that has no launcher to do that.
type Keeper struct {
	// Ask answers what concerns the whole job: names, and the size of the universe.
	Ask func(request pmi.Message) pmi.Message
	// Say prints a line, and End ends the job.
	Say func(text string)
	End func(status int)

	numbers atomic.Int64
	mu      sync.Mutex
	held    map[*pmi.Line]chan struct{}
}

// Hold takes a tie over.
func (k *Keeper) Hold(fd int) {
	tie, closed := pmi.NewLine(fd), make(chan struct{})
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.held == nil {
		k.held = map[*pmi.Line]chan struct{}{}
	}
	k.held[tie] = closed
	go func() {
		defer close(closed)
		k.serve(tie)
		tie.Close()
		k.mu.Lock()
		defer k.mu.Unlock()
		delete(k.held, tie)
	}()
}

func (k *Keeper) serve(tie *pmi.Line) {
	running := ""
	for request := tie.Receive(); request != nil; request = tie.Receive() {
		reply := pmi.Done()
		switch request.Get("cmd") {
		case "number":
			reply = pmi.Done("job", strconv.FormatInt(k.numbers.Add(1), 10))
		case "adopt":
			running = request.Get("job")
		case "place":
			reply = pmi.Done("host", "localhost", "ranks", request.Get("want"))
		case "release":
		case "reason":
			k.Say(request.Text("text"))
		case "ended":
			running = ""
			if request.Number("cut") != 0 {
				k.End(request.Number("status"))
			}
		default:
			reply = k.Ask(request)
		}
		tie.Send(reply)
	}
	if running != "" {
		k.Say("the launcher of spawned job " + running + " was killed")
		k.End(1)
	}
}

// Wait returns when the jobs that it holds have ended.
func (k *Keeper) Wait() {
	for {
		var next chan struct{}
		k.mu.Lock()
		for _, next = range k.held {
			break
		}
		k.mu.Unlock()
		if next == nil {
			return
		}
		<-next
	}
}
