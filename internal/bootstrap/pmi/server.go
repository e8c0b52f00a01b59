package pmi

import (
	"fmt"
	"strconv"

	"github.com/tutti-mpi/tutti/internal"
)

// Stage is how far a rank has come.
type Stage int

// A wrapper script may run one program after another, so Finalized can lead back to Initialized.
const (
	Uninitialized Stage = iota
	Initialized
	Finalized
)

// Share is what a node's Server needs to know of the job.
type Share struct {
	Name          string
	Size          int    // of the whole job
	Mapping       string // empty if it takes more than one value
	Ranks, Apps   []int  // the node's ranks, and the program number of each
	Spawned       bool   // the first MPI program of each rank has parents
	FaultTolerant bool   // the launcher has that setting on
}

// Server is the launcher's side of the protocol, for the ranks of one node. It
// does no input or output, and leaves "abort", names, the universe's size and Tutti's extensions to its caller.
type Server struct {
	share  Share
	send   func(rank int, reply Message)
	notify func(message any)
	cache  *Cache

	members map[int]*member
	waiting int // ranks in the barrier
}

type member struct {
	app     int
	stage   Stage
	waiting bool // in a barrier
	inInit  bool // that barrier is part of MPI_Init
}

// NewServer returns a server that calls send with each reply, and notify with each message for the job's Store.
func NewServer(share Share, send func(rank int, reply Message), notify func(message any)) *Server {
	s := &Server{share: share, send: send, notify: notify, members: map[int]*member{}}
	for i, rank := range share.Ranks {
		s.members[rank] = &member{app: share.Apps[i]}
	}
	s.cache = NewCache(notify, func(rank int, a KeyReply) {
		if a.Found {
			send(rank, Message{"cmd", "get_result", "rc", "0", "key", a.Key, "value", a.Value})
		} else {
			send(rank, Message{"cmd", "get_result", "rc", "-1", "key", a.Key, "msg", "no_such_key"})
		}
	})
	return s
}

// Handle answers a request. An error says how the rank broke the protocol.
func (s *Server) Handle(rank int, request Message) error {
	cmd, m := request.Get("cmd"), s.members[rank]
	reply := func(cmd string, words ...string) {
		s.send(rank, append(Message{"cmd", cmd, "rc", "0"}, words...))
	}
	switch {
	case m.waiting:
		return fmt.Errorf("sent PMI %s while in a barrier", cmd)
	case cmd == "init" && m.stage == Initialized:
		return fmt.Errorf("started a second MPI program before the first had called MPI_Finalize")
	case cmd != "init" && m.stage == Uninitialized:
		return fmt.Errorf("sent PMI %s before init", cmd)
	}
	switch cmd {
	case "init":
		if version := request.Get("pmi_version"); version != "1" {
			return fmt.Errorf("asked for PMI version %q, and only 1 is served", version)
		}
		greeting := []string{"pmi_version", "1", "pmi_subversion", "1", "kvsname", s.share.Name, "appnum", strconv.Itoa(m.app), extrasKey, extras}
		greeting = append(greeting, versionKey, internal.VersionText())
		if s.share.Spawned && m.stage == Uninitialized {
			greeting = append(greeting, spawnedKey, "1")
		}
		if s.share.FaultTolerant {
			greeting = append(greeting, faultTolerantKey, "1")
		}
		m.stage = Initialized
		if s.share.Mapping != "" {
			greeting = append(greeting, "mapping", s.share.Mapping)
		}
		reply("response_to_init", greeting...)
	case "get_maxes":
		reply("maxes", "kvsname_max", strconv.Itoa(MaxName), "keylen_max", strconv.Itoa(MaxKey), "vallen_max", strconv.Itoa(MaxValue))
	case "get_my_kvsname":
		reply("my_kvsname", "kvsname", s.share.Name)
	case "get_appnum":
		reply("appnum", "appnum", strconv.Itoa(m.app))
	case "put":
		key, value := request.Get("key"), request.Get("value")
		if err := CheckPair(key, value); err != nil {
			return fmt.Errorf("sent a bad PMI put: %w", err)
		}
		s.notify(Put{key, value})
		reply("put_result")
	case "get":
		s.cache.Ask(rank, request.Get("key"))
	case "barrier_in":
		m.waiting, m.inInit = true, request.Get("in_init") != ""
		s.waiting++
		if s.waiting == 1 {
			s.notify(BarrierWaiting{rank})
		}
		if s.waiting == len(s.members) {
			s.notify(BarrierIn{s.waiting})
		}
	case "finalize":
		m.stage = Finalized
		reply("finalize_ack")
	case ResumeCommand:
		m.stage = Initialized
		reply("done")
	default:
		return fmt.Errorf("sent the unknown PMI command %q", cmd)
	}
	return nil
}

// Receive takes a message from the Store, and ignores anything else.
func (s *Server) Receive(message any) {
	s.cache.Receive(message)
	if _, ok := message.(BarrierOut); ok {
		reply := Message{"cmd", "barrier_out", "rc", "0"}
		s.waiting = 0
		for _, rank := range s.share.Ranks {
			s.members[rank].waiting = false
			s.send(rank, reply)
		}
	}
}

// InInit reports whether a rank is in a barrier, where it waits for the others to call MPI_Init.
func (s *Server) InInit(rank int) bool { return s.members[rank].waiting && s.members[rank].inInit }

// Stage returns how far a rank has come.
func (s *Server) Stage(rank int) Stage { return s.members[rank].stage }
