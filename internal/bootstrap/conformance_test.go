package bootstrap

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
)

// TestConformance runs the implementations through Launcher's contract. PMIx needs a process for each rank: see pmix_test.go.
func TestConformance(t *testing.T) {
	for name, job := range map[string]struct {
		environments func(*testing.T) []map[string]string // by rank
		nodes        []int32
		supervised   bool
	}{
		"singleton":            {func(*testing.T) []map[string]string { return []map[string]string{nil} }, []int32{0}, false},
		"PMI-1":                {func(t *testing.T) []map[string]string { return servePMI(t, 3, true) }, []int32{0, 0, 0}, false},
		"PMI-1 with additions": {func(t *testing.T) []map[string]string { return servePMI(t, 3, false) }, []int32{0, 0, 0}, true},
	} {
		t.Run(name, func(t *testing.T) {
			var ranks sync.WaitGroup
			for rank, environment := range job.environments(t) {
				ranks.Go(func() {
					l, err := Connect(func(name string) string { return environment[name] })
					if err != nil {
						t.Error(err)
						return
					}
					if _, supervised := l.(Supervisor); supervised != job.supervised {
						t.Errorf("a Supervisor: %v", supervised)
					}
					for _, err := range []error{checkLayout(l, rank, rank, job.nodes), checkValues(l), checkNames(l), l.Finalize()} {
						if err != nil {
							t.Errorf("rank %d: %v", rank, err)
						}
					}
				})
			}
			ranks.Wait()
		})
	}
}

func checkLayout(l Launcher, rank, wantApp int, want []int32) error {
	nodes, err := l.Nodes()
	app, appErr := l.AppNum()
	if l.Rank() != rank || l.Size() != len(want) || !slices.Equal(nodes, want) || app != wantApp || l.UniverseSize() < l.Size() {
		return fmt.Errorf("rank %d of %d, in a universe of %d, runs program %d on nodes %v", l.Rank(), l.Size(), l.UniverseSize(), app, nodes)
	}
	return cmp.Or(err, appErr)
}

func checkValues(l Launcher) error {
	key := func(rank int) string { return fmt.Sprintf("%061d-%d", 0, rank) }
	want := map[string]string{}
	for rank := range l.Size() {
		want[key(rank)] = strings.Repeat(strconv.Itoa(rank), 1023)
	}
	time.Sleep(time.Duration(l.Rank()) * 10 * time.Millisecond) // a fence that does not wait would miss these puts
	if err := cmp.Or(l.Put(key(l.Rank()), want[key(l.Rank())]), l.Fence()); err != nil {
		return err
	}
	for key, value := range want {
		if got, err := l.Get(key); got != value || err != nil {
			return fmt.Errorf("Get gave %.20q, %w", got, err)
		}
	}
	if got, err := l.Get("missing"); err == nil {
		return fmt.Errorf("Get of a missing key gave %q", got)
	}
	keys := slices.Collect(maps.Keys(want))
	if got, err := l.GetMany(keys); !maps.Equal(got, want) || err != nil {
		return fmt.Errorf("GetMany gave %d values, %w", len(got), err)
	}
	if got, err := l.GetMany(append([]string{"missing"}, keys...)); !maps.Equal(got, want) || err == nil {
		return fmt.Errorf("GetMany with a missing key gave %d values, %w", len(got), err)
	}
	return nil
}

func checkNames(l Launcher) error {
	const port = "any text = a port\n"
	own, next := fmt.Sprint("service", l.Rank()), fmt.Sprint("service", (l.Rank()+1)%l.Size())
	err := cmp.Or(l.Publish(own, port), l.Fence())
	twice := l.Publish(own, "another")
	found, lookupErr := l.Lookup(next)
	err = cmp.Or(err, lookupErr, l.Fence(), l.Unpublish(own))
	after, afterErr := l.Lookup(own)
	if again := l.Unpublish(own); twice == nil || found != port || after != "" || again == nil {
		return fmt.Errorf("publishing twice: %w; found %q, and then %q; unpublishing twice: %w", twice, found, after, again)
	}
	return cmp.Or(err, afterErr)
}

// servePMI serves one node's ranks, each of which runs a program of its own, and returns their environments.
// A plain server has none of Tutti's additions. It hangs up after a minute, so that no rank waits for ever.
func servePMI(t *testing.T, size int, plain bool) (environments []map[string]string) {
	var (
		mu     sync.Mutex
		server *pmi.Server
		ranks  []int
		lines  []*pmi.Line
	)
	for rank := range size {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			t.Fatal(err)
		}
		line := pmi.NewLine(pair[0])
		deadline := time.AfterFunc(time.Minute, line.Close)
		t.Cleanup(func() {
			deadline.Stop()
			line.Close()
			unix.Close(pair[1])
		})
		ranks, lines = append(ranks, rank), append(lines, line)
		environments = append(environments, map[string]string{"PMI_FD": strconv.Itoa(pair[1]), "PMI_RANK": strconv.Itoa(rank), "PMI_SIZE": strconv.Itoa(size)})
	}
	reply := func(rank int, m pmi.Message) {
		if plain && m.Get("cmd") == "response_to_init" {
			m = m[:4]
		}
		lines[rank].Send(m)
	}
	names := pmi.Names{}
	store := pmi.NewStore("job", make([]int, size), func(_ int, a pmi.KeyReply) { server.Receive(a) }, func(r pmi.BarrierOut) { server.Receive(r) })
	server = pmi.NewServer(store.Share(ranks, ranks), reply, func(event any) { store.Receive(0, event) })
	for rank, line := range lines {
		go func() {
			for request := line.Receive(); request != nil; request = line.Receive() {
				mu.Lock()
				if request.AboutNames() {
					reply(rank, names.Answer(request))
				} else if request.Get("cmd") == "get_universe_size" {
					reply(rank, pmi.Done("size", "8"))
				} else if err := server.Handle(rank, request); err != nil {
					t.Errorf("rank %d %v", rank, err)
				}
				mu.Unlock()
			}
		}()
	}
	return environments
}
