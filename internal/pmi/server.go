package pmi

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// Stage is how far a rank has come.
type Stage int

// A wrapper script may run one program after another, so Finalized can lead back to Joined.
const (
	Absent Stage = iota
	Joined
	Finalized
)

// Server is the launcher's side of the protocol. It does no input or output, and
// leaves "abort" to its caller.
type Server struct {
	name    string
	appNums []int
	send    func(rank int, reply Message)

	stages  []Stage
	values  map[string]string
	staged  map[string]string // put since the last barrier
	waiting []int             // ranks in the barrier
	gone    []int             // ranks that will send nothing more
}

// NewServer returns the server of a job on one machine, given each rank's program
// number. It calls send with each reply.
func NewServer(name string, appNums []int, send func(rank int, reply Message)) *Server {
	return &Server{
		name: name, appNums: appNums, send: send,
		stages: make([]Stage, len(appNums)),
		values: map[string]string{"PMI_process_mapping": fmt.Sprintf("(vector,(0,1,%d))", len(appNums))},
		staged: map[string]string{},
	}
}

// Handle answers a request. An error says how the rank broke the protocol.
func (s *Server) Handle(rank int, request Message) error {
	cmd := request.Get("cmd")
	reply := func(cmd string, words ...string) {
		s.send(rank, append(Message{"cmd", cmd, "rc", "0"}, words...))
	}
	switch {
	case slices.Contains(s.waiting, rank):
		return fmt.Errorf("sent PMI %s while in a barrier", cmd)
	case cmd == "init" && s.stages[rank] == Joined:
		return fmt.Errorf("started a second MPI program before the first had called MPI_Finalize")
	case cmd != "init" && s.stages[rank] == Absent:
		return fmt.Errorf("sent PMI %s before init", cmd)
	}
	switch cmd {
	case "init":
		if version := request.Get("pmi_version"); version != "1" {
			return fmt.Errorf("asked for PMI version %q, and only 1 is served", version)
		}
		s.stages[rank] = Joined
		reply("response_to_init", "pmi_version", "1", "pmi_subversion", "1", "kvsname", s.name, "appnum", strconv.Itoa(s.appNums[rank]))
	case "get_maxes":
		reply("maxes", "kvsname_max", strconv.Itoa(MaxName), "keylen_max", strconv.Itoa(MaxKey), "vallen_max", strconv.Itoa(MaxValue))
	case "get_my_kvsname":
		reply("my_kvsname", "kvsname", s.name)
	case "get_appnum":
		reply("appnum", "appnum", strconv.Itoa(s.appNums[rank]))
	case "get_universe_size":
		reply("universe_size", "size", strconv.Itoa(len(s.stages)))
	case "put":
		key, value := request.Get("key"), request.Get("value")
		if err := CheckPair(key, value); err != nil {
			return fmt.Errorf("sent a bad PMI put: %w", err)
		}
		s.staged[key] = value
		reply("put_result")
	case "get":
		if value, ok := s.values[request.Get("key")]; ok {
			reply("get_result", "value", value)
		} else {
			s.send(rank, Message{"cmd", "get_result", "rc", "-1", "msg", "no_such_key"})
		}
	case "barrier_in":
		s.enterBarrier(rank)
	case "finalize":
		s.stages[rank] = Finalized
		reply("finalize_ack")
	default:
		return fmt.Errorf("sent the unknown PMI command %q", cmd)
	}
	return nil
}

func (s *Server) enterBarrier(rank int) {
	if s.waiting = append(s.waiting, rank); len(s.waiting) < len(s.stages) {
		return
	}
	maps.Copy(s.values, s.staged)
	clear(s.staged)
	for _, rank := range s.waiting {
		s.send(rank, Message{"cmd", "barrier_out", "rc", "0"})
	}
	s.waiting = s.waiting[:0]
}

// Stage returns how far a rank has come.
func (s *Server) Stage(rank int) Stage { return s.stages[rank] }

// Leave records that a rank has exited.
func (s *Server) Leave(rank int) { s.gone = append(s.gone, rank) }

// Stuck reports whether a rank waits in a barrier for one that has left.
func (s *Server) Stuck() (waiter, missing int, stuck bool) {
	if len(s.waiting) == 0 || len(s.gone) == 0 {
		return 0, 0, false
	}
	return s.waiting[0], s.gone[0], true
}
