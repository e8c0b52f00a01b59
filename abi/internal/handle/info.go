package handle

import (
	"slices"
	"sync"
)

// Info is an info object: keys in the order in which they were first set, with their values.
type Info struct {
	mu    sync.Mutex
	pairs [][2]string
}

// NewInfo returns an info object of alternating keys and values.
func NewInfo(words ...string) *Info {
	info := new(Info)
	for pair := range slices.Chunk(words, 2) {
		info.Set(pair[0], pair[1])
	}
	return info
}

func (n *Info) find(key string) int {
	return slices.IndexFunc(n.pairs, func(p [2]string) bool { return p[0] == key })
}

// Set gives a key a value.
func (n *Info) Set(key, value string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if i := n.find(key); i >= 0 {
		n.pairs[i][1] = value
	} else {
		n.pairs = append(n.pairs, [2]string{key, value})
	}
}

// Delete removes a key, and reports whether it was there.
func (n *Info) Delete(key string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	i := n.find(key)
	if i >= 0 {
		n.pairs = slices.Delete(n.pairs, i, i+1)
	}
	return i >= 0
}

// Pairs returns a copy of the keys and values. A nil Info has none.
func (n *Info) Pairs() [][2]string {
	if n == nil {
		return nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.pairs)
}

// Get returns a key's value.
func (n *Info) Get(key string) (string, bool) {
	for _, p := range n.Pairs() {
		if p[0] == key {
			return p[1], true
		}
	}
	return "", false
}
