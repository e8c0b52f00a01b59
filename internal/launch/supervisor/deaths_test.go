package supervisor

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/launch/cli"
	"github.com/tutti-mpi/tutti/internal/launch/hang"
	"github.com/tutti-mpi/tutti/internal/launch/hosts"
	"github.com/tutti-mpi/tutti/internal/launch/message"
	"github.com/tutti-mpi/tutti/internal/launch/place"
	"github.com/tutti-mpi/tutti/internal/launch/stdio"
)

// tolerantJob is a fault-tolerant job that has ranks 2h and 2h+1 on each host h. A test hands its supervisor each event.
type tolerantJob struct {
	*Supervisor
	t    *testing.T
	sent []string
}

func newTolerantJob(t *testing.T, hostCount int) *tolerantJob {
	job, err := cli.Parse([]string{"--with-ft", "ulfm", "app"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	r := Remote{Cluster: new(place.Cluster), StdinHost: message.None, Map: place.Map{Apps: make([]int, 2*hostCount)}}
	for host := range hostCount {
		r.Cluster.Nodes = append(r.Cluster.Nodes, hosts.Node{ID: host, Name: fmt.Sprint("n", host)})
		r.Hosts, r.Map.Hosts = append(r.Hosts, host), append(r.Map.Hosts, host, host)
	}
	j := &tolerantJob{t: t}
	send := func(host int, command any) {
		to := fmt.Sprint("n", host)
		if host == message.AllHosts {
			to = "all"
		}
		_, text, _ := strings.Cut(fmt.Sprintf("%T%v", command, command), ".")
		j.sent = append(j.sent, to+" "+text)
	}
	j.Supervisor = NewRemote(Config{Job: job, Console: stdio.NewConsole(stdio.Format{}, 0), Send: send, Parent: new(fakeParent)}, r)
	j.assign(r.Map)
	j.handle(0, message.Survivable{})
	t.Cleanup(j.Console.Wait)
	return j
}

// hasSent checks the commands since the last call, in any order.
func (j *tolerantJob) hasSent(want ...string) {
	j.t.Helper()
	slices.Sort(j.sent)
	if !slices.Equal(j.sent, want) {
		j.t.Errorf("sent %q, want %q", j.sent, want)
	}
	j.sent = nil
}

// report has ranks report lost connections, given as pairs, and closes the window.
func (j *tolerantJob) report(pairs ...[2]int) {
	for _, pair := range pairs {
		j.handle(pair[0]/2, message.Unreachable{From: pair[0], To: pair[1]})
	}
	j.probeHosts()
}

func (j *tolerantJob) answerProbes() {
	j.sent = nil
	for host := range j.partition.unanswered {
		j.handle(host, message.ProbeReply{})
	}
}

func TestWhichSideOfALostConnectionIsKilled(t *testing.T) {
	for name, c := range map[string]struct {
		pairs [][2]int
		want  []string
	}{
		"one host reports all": {[][2]int{{0, 2}, {0, 4}, {1, 6}}, []string{"n0 KillRanks{[0 1]}"}},
		"all report one host":  {[][2]int{{0, 2}, {4, 2}, {6, 3}}, []string{"n1 KillRanks{[2 3]}"}},
		"both ends report":     {[][2]int{{0, 2}, {2, 0}}, []string{"n1 KillRanks{[2 3]}"}},
		"two links":            {[][2]int{{0, 2}, {6, 4}}, []string{"n1 KillRanks{[2 3]}", "n3 KillRanks{[6 7]}"}},
		"within a host":        {[][2]int{{0, 1}, {1, 0}}, []string{"n0 KillRanks{[1]}"}},
		"no such rank":         {[][2]int{{0, 8}, {0, -1}}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			j := newTolerantJob(t, 4)
			j.report(c.pairs...)
			j.answerProbes()
			j.hasSent(c.want...)
		})
	}
}

func TestIsolatedHostTakesAtMostOneOtherWithIt(t *testing.T) {
	j := newTolerantJob(t, 4)
	for _, step := range []struct {
		to   int
		want []string
	}{{2, []string{"n1 KillRanks{[2 3]}"}}, {4, []string{"n0 KillRanks{[0 1]}"}}, {6, nil}} {
		j.report([2]int{0, step.to})
		j.answerProbes()
		j.hasSent(step.want...)
	}
}

func TestReportsThatAreExplained(t *testing.T) {
	j := newTolerantJob(t, 4)
	j.handle(1, message.Idle{Rank: 2, On: true, Finalized: true})
	j.report([2]int{0, 2}, [2]int{0, 4}, [2]int{7, 1})
	j.hasSent("n0 Probe{}", "n2 Probe{}", "n3 Probe{}")
	j.handle(3, message.Died{Rank: 7})
	j.handle(3, message.ProbeReply{})
	j.handle(0, message.ProbeReply{})
	j.handle(2, message.Lost{})
	j.hasSent("all Deaths{[4 5]}", "all Deaths{[7]}")
	if j.partition.undecided() {
		t.Error("the reports are still open")
	}
}

func TestLostHostIsNotTakenBack(t *testing.T) {
	j := newTolerantJob(t, 2)
	j.handle(0, hang.Stalled{On: true})
	j.handle(1, message.Lost{})
	j.hasSent("all Deaths{[2 3]}", "n0 SampleRequest{1}")
	j.handle(1, message.Aborted{Rank: 2, Code: "1"})
	j.handle(1, message.Lost{})
	j.handle(0, exit(0, 0, pmi.Finalized))
	j.handle(0, exit(1, 0, pmi.Finalized))
	j.hasSent("all SpareDetached{}")
	if j.status != 0 {
		t.Errorf("the status is %d", j.status)
	}
}

func TestFinalizedRanksAreMissedOnlyByALaterSession(t *testing.T) {
	j := newTolerantJob(t, 2)
	for rank := range 4 {
		j.handle(rank/2, message.Idle{Rank: rank, On: true, Finalized: true})
	}
	j.handle(1, message.Lost{})
	j.hasSent()
	j.handle(0, message.Idle{Rank: 0})
	j.hasSent("all Deaths{[2 3]}")
	j.handle(0, exit(1, 3, pmi.Finalized))
	j.hasSent("all Deaths{[1]}")
}

func TestIdleFence(t *testing.T) {
	j := newTolerantJob(t, 2)
	j.handle(0, message.FenceIn{Rank: 0, Fence: pmi.IdleFence, Ticket: 1})
	j.handle(0, message.FenceIn{Rank: 1, Fence: pmi.IdleFence, Ticket: 1})
	j.handle(0, message.Idle{Rank: 1}) // it has begun another session
	j.handle(1, message.FenceIn{Rank: 2, Fence: pmi.IdleFence, Ticket: 5})
	j.handle(1, message.Idle{Rank: 3, On: true, Finalized: true})
	j.hasSent()
	j.handle(0, message.Died{Rank: 1})
	j.hasSent("all Deaths{[1]}", "n0 FenceOut{map[0:1]}", "n1 FenceOut{map[2:5]}")
}

func TestFinalFence(t *testing.T) {
	j := newTolerantJob(t, 2)
	enter := func(ranks ...int) {
		for _, rank := range ranks {
			j.handle(rank/2, message.FenceIn{Rank: rank, Fence: pmi.FinalFence, Ticket: 1})
		}
	}
	enter(0, 1, 2)
	j.handle(1, message.Idle{Rank: 3, On: true}) // it has yet to call MPI_Init
	j.hasSent()
	enter(3)
	j.hasSent("n0 FenceOut{map[0:1 1:1]}", "n1 FenceOut{map[2:1 3:1]}")

	enter(0, 1, 2) // in a wrapper's next program
	j.handle(0, message.Died{Rank: 0})
	j.hasSent("all Deaths{[0]}")
	j.handle(1, message.Died{Rank: 3})
	j.hasSent("all Deaths{[3]}", "n0 FenceOut{map[1:1]}", "n1 FenceOut{map[2:1]}")
}
