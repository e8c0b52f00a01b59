package pmi

import "maps"

// The messages from a Server to the Store.
type (
	// Put is a value to publish at the next barrier.
	Put struct{ Key, Value string }
	// KeyRequest asks for the value of a key.
	KeyRequest struct{ Key string }
	// BarrierWaiting names the first of a node's ranks to enter the barrier.
	BarrierWaiting struct{ Rank int }
	// BarrierIn says that all of a node's ranks have entered the barrier.
	BarrierIn struct{ Ranks int }
)

// The messages from the Store to a Server.
type (
	// KeyReply gives the value of a key. It is valid until the next barrier ends.
	KeyReply struct {
		Key, Value string
		Found      bool
	}
	// BarrierOut ends the barrier.
	BarrierOut struct{}
)

// Store holds a job's values and its barrier. A value goes only to the nodes that ask for it.
type Store struct {
	share   Share
	answer  func(node int, a KeyReply)
	release func(BarrierOut)

	values  map[string]string
	staged  map[string]string // put since the last barrier
	entered int
	waiting []int // some of the ranks in the barrier
	exited  []int // ranks that will send nothing more
}

// NewStore returns the store of a job, given each rank's node. What it passes to release is for every node.
func NewStore(name string, nodes []int, answer func(node int, a KeyReply), release func(BarrierOut)) *Store {
	values := Mapping(nodes)
	return &Store{
		share:  Share{Name: name, Size: len(nodes), Mapping: values[mappingKey]},
		answer: answer, release: release, values: values, staged: map[string]string{},
	}
}

// SetParents makes the job a spawned one, whose ranks connect to that port. Call it before Share.
func (s *Store) SetParents(port string) { s.share.Spawned, s.values[ParentKey] = true, port }

// Share returns what the Server of some ranks needs to know.
func (s *Store) Share(ranks, apps []int) Share {
	share := s.share
	share.Ranks, share.Apps = ranks, apps
	return share
}

// Receive takes a message from a Server, and ignores anything else.
func (s *Store) Receive(node int, message any) {
	switch m := message.(type) {
	case Put:
		s.staged[m.Key] = m.Value
	case KeyRequest:
		value, found := s.values[m.Key]
		s.answer(node, KeyReply{m.Key, value, found})
	case BarrierWaiting:
		s.waiting = append(s.waiting, m.Rank)
	case BarrierIn:
		s.entered += m.Ranks
		if s.entered == s.share.Size {
			maps.Copy(s.values, s.staged)
			clear(s.staged)
			s.entered, s.waiting = 0, nil
			s.release(BarrierOut{})
		}
	}
}

// RankExited records that a rank has exited.
func (s *Store) RankExited(rank int) { s.exited = append(s.exited, rank) }

// Stuck reports whether a rank waits in a barrier for one that has left.
func (s *Store) Stuck() (waiter, missing int, stuck bool) {
	if len(s.waiting) == 0 || len(s.exited) == 0 {
		return 0, 0, false
	}
	return s.waiting[0], s.exited[0], true
}

// Cache stands between the Store and many askers, so that each key is asked for once.
type Cache struct {
	notify func(message any)
	answer func(asker int, a KeyReply)
	known  map[string]KeyReply
	askers map[string][]int
}

// NewCache returns a cache that calls notify with each message for the Store.
func NewCache(notify func(message any), answer func(asker int, a KeyReply)) *Cache {
	return &Cache{notify: notify, answer: answer, known: map[string]KeyReply{}, askers: map[string][]int{}}
}

// Ask gives an asker the value of a key, now or once the Store has replied.
func (c *Cache) Ask(asker int, key string) {
	if a, ok := c.known[key]; ok {
		c.answer(asker, a)
		return
	}
	c.askers[key] = append(c.askers[key], asker)
	if len(c.askers[key]) == 1 {
		c.notify(KeyRequest{key})
	}
}

// Receive takes a message from the Store, and ignores anything else.
func (c *Cache) Receive(message any) {
	switch m := message.(type) {
	case KeyReply:
		c.known[m.Key] = m
		for _, asker := range c.askers[m.Key] {
			c.answer(asker, m)
		}
		delete(c.askers, m.Key)
	case BarrierOut:
		clear(c.known)
	}
}
