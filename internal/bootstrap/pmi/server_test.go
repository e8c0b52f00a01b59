package pmi

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tutti-mpi/tutti/internal"
)

// serve joins a store and its servers, for ranks on the given nodes that each run a program of their own.
func serve(nodes []int, send func(rank int, reply Message)) (*Store, func(rank int, request Message) error) {
	servers := map[int]*Server{}
	store := NewStore("job", nodes, func(node int, a KeyReply) { servers[node].Receive(a) }, func(r BarrierOut) {
		for node := range len(servers) {
			servers[node].Receive(r)
		}
	})
	ranks := map[int][]int{}
	for rank, node := range nodes {
		ranks[node] = append(ranks[node], rank)
	}
	for node, own := range ranks {
		servers[node] = NewServer(store.Share(own, own), send, func(news any) { store.Receive(node, news) })
	}
	return store, func(rank int, request Message) error { return servers[nodes[rank]].Handle(rank, request) }
}

func TestServer(t *testing.T) {
	t.Run("one node", func(t *testing.T) { converse(t, []int{0, 0}, "(vector,(0,1,2))") })
	t.Run("two nodes", func(t *testing.T) { converse(t, []int{0, 1}, "(vector,(0,2,1))") })
}

func converse(t *testing.T, nodes []int, mapping string) {
	var got strings.Builder
	s, handle := serve(nodes, func(rank int, reply Message) { fmt.Fprintf(&got, "%d %s", rank, reply.Bytes()) })
	const greeting = " cmd=response_to_init rc=0 pmi_version=1 pmi_subversion=1 kvsname=job appnum="
	for _, step := range []struct {
		rank          int
		request, want string
	}{
		{0, "get key=a", "sent PMI get before init"},
		{0, "init pmi_version=2", `asked for PMI version "2", and only 1 is served`},
		{0, "init pmi_version=1", "0" + greeting + "0 tutti=2 version=" + internal.VersionText() + " mapping=" + mapping},
		{0, "init pmi_version=1", "started a second MPI program before the first had called MPI_Finalize"},
		{1, "init pmi_version=1", "1" + greeting + "1 tutti=2 version=" + internal.VersionText() + " mapping=" + mapping},
		{1, "get_maxes", "1 cmd=maxes rc=0 kvsname_max=256 keylen_max=64 vallen_max=1024"},
		{1, "get_my_kvsname", "1 cmd=my_kvsname rc=0 kvsname=job"},
		{1, "get_appnum", "1 cmd=appnum rc=0 appnum=1"},
		{1, "get key=PMI_process_mapping", "1 cmd=get_result rc=0 key=PMI_process_mapping value=" + mapping},
		{0, "put key=a value=old", "0 cmd=put_result rc=0"},
		{1, "get key=a", "1 cmd=get_result rc=-1 key=a msg=no_such_key"},
		{0, "barrier_in", ""},
		{0, "barrier_in", "sent PMI barrier_in while in a barrier"},
		{1, "barrier_in", "0 cmd=barrier_out rc=0\n1 cmd=barrier_out rc=0"},
		// Rank 0's wrapper goes on to a second program while rank 1 is still in the first.
		{0, "finalize", "0 cmd=finalize_ack rc=0"},
		{0, "init pmi_version=1", "0" + greeting + "0 tutti=2 version=" + internal.VersionText() + " mapping=" + mapping},
		{0, "put key=a value=new", "0 cmd=put_result rc=0"},
		{1, "get key=a", "1 cmd=get_result rc=0 key=a value=old"},
		{1, "dance", `sent the unknown PMI command "dance"`},
		{0, "barrier_in", ""},
	} {
		got.Reset()
		request, _ := decode([]byte("cmd=" + step.request + "\n"))
		if err := handle(step.rank, request[0]); err != nil {
			got.WriteString(err.Error())
		}
		if text := strings.TrimSpace(got.String()); text != step.want {
			t.Fatalf("rank %d, %s: got %q, want %q", step.rank, step.request, text, step.want)
		}
	}
	if _, _, stuck := s.Stuck(); stuck {
		t.Error("stuck while rank 1 may still come")
	}
	s.RankExited(1)
	if waiter, missing, stuck := s.Stuck(); waiter != 0 || missing != 1 || !stuck {
		t.Errorf("Stuck: %d, %d, %v", waiter, missing, stuck)
	}
}

func TestCacheAsksOnceBetweenBarriers(t *testing.T) {
	var got []string
	c := NewCache(func(news any) { got = append(got, fmt.Sprint("up", news)) }, func(asker int, a KeyReply) { got = append(got, fmt.Sprint(asker, a)) })
	c.Ask(1, "k")
	c.Ask(2, "k")
	c.Receive(KeyReply{"k", "v", true})
	c.Ask(3, "k")
	c.Receive(BarrierOut{})
	c.Ask(4, "k")
	if got, want := strings.Join(got, "; "), "up{k}; 1 {k v true}; 2 {k v true}; 3 {k v true}; up{k}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
