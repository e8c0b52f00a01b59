package handle

import (
	"math/bits"
	"slices"
	"sync"
)

// Info is an info object: keys with values, in the order in which they were first set.
// A nil Info can be read, and has no keys.
type Info struct {
	mu      sync.Mutex
	entries []infoEntry // deleted ones stay until they are the majority
	places  map[string]int
}

type infoEntry struct {
	key, value string
	deleted    bool
	// The entries form a Fenwick tree, so that deleting a key and finding the nth both take logarithmic time.
	// In entry i, keys counts those that are not deleted among the span(i) entries that end with it.
	keys int
}

// span returns the lowest set bit of i+1.
func span(i int) int { return (i + 1) & -(i + 1) }

// NewInfo returns an info object of alternating keys and values.
func NewInfo(words ...string) *Info {
	info := new(Info)
	for pair := range slices.Chunk(words, 2) {
		info.Set(pair[0], pair[1])
	}
	return info
}

// Set gives a key a value.
func (n *Info) Set(key, value string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if i, found := n.places[key]; found {
		n.entries[i].value = value
	} else {
		n.add(key, value)
	}
}

func (n *Info) add(key, value string) {
	if n.places == nil {
		n.places = map[string]int{}
	}
	i, keys := len(n.entries), 1
	for j := i - 1; j > i-span(i); j -= span(j) {
		keys += n.entries[j].keys
	}
	n.entries = append(n.entries, infoEntry{key: key, value: value, keys: keys})
	n.places[key] = i
}

// Delete removes a key, and reports whether it was there.
func (n *Info) Delete(key string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	i, found := n.places[key]
	if !found {
		return false
	}
	delete(n.places, key)
	n.entries[i].deleted = true
	for ; i < len(n.entries); i += span(i) {
		n.entries[i].keys--
	}
	if 2*len(n.places) < len(n.entries) {
		pairs := n.pairs()
		n.entries, n.places = nil, nil
		for _, p := range pairs {
			n.add(p[0], p[1])
		}
	}
	return true
}

// Pairs returns a copy of the keys and values.
func (n *Info) Pairs() [][2]string {
	if n == nil {
		return nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.pairs()
}

func (n *Info) pairs() (pairs [][2]string) {
	for _, e := range n.entries {
		if !e.deleted {
			pairs = append(pairs, [2]string{e.key, e.value})
		}
	}
	return pairs
}

// Get returns a key's value.
func (n *Info) Get(key string) (string, bool) {
	if n == nil {
		return "", false
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	i, found := n.places[key]
	if !found {
		return "", false
	}
	return n.entries[i].value, true
}

// Len returns the number of keys.
func (n *Info) Len() int {
	if n == nil {
		return 0
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return len(n.places)
}

// Key returns the key that has so many keys before it, if there is one.
func (n *Info) Key(before int) (string, bool) {
	if n == nil {
		return "", false
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if before < 0 || before >= len(n.places) {
		return "", false
	}
	i := 0
	for step := 1 << bits.Len(uint(len(n.entries))); step > 0; step /= 2 {
		if i+step <= len(n.entries) && n.entries[i+step-1].keys <= before {
			before -= n.entries[i+step-1].keys
			i += step
		}
	}
	return n.entries[i].key, true
}
