package handle

import (
	"cmp"
	"slices"
	"sync"
)

// Info is an info object: keys with values, in the order in which they were first set.
// A nil Info can be read, and has no keys.
type Info struct {
	mu      sync.Mutex
	entries []*infoEntry // in rising order of serial
	byKey   map[string]*infoEntry
	serial  int // of the newest entry
}

type infoEntry struct {
	key, value string
	serial     int
}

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
	if e := n.byKey[key]; e != nil {
		e.value = value
		return
	}
	if n.byKey == nil {
		n.byKey = map[string]*infoEntry{}
	}
	n.serial++
	n.byKey[key] = &infoEntry{key, value, n.serial}
	n.entries = append(n.entries, n.byKey[key])
}

// Delete removes a key, and reports whether it was there.
func (n *Info) Delete(key string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	e := n.byKey[key]
	if e == nil {
		return false
	}
	delete(n.byKey, key)
	i, _ := slices.BinarySearchFunc(n.entries, e, func(a, b *infoEntry) int { return cmp.Compare(a.serial, b.serial) })
	if i == 0 { // a loop that empties the object from the front moves nothing
		n.entries = n.entries[1:]
	} else {
		n.entries = slices.Delete(n.entries, i, i+1)
	}
	return true
}

// Pairs returns a copy of the keys and values.
func (n *Info) Pairs() (pairs [][2]string) {
	if n == nil {
		return nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, e := range n.entries {
		pairs = append(pairs, [2]string{e.key, e.value})
	}
	return pairs
}

// Get returns a key's value, if it has one.
func (n *Info) Get(key string) (string, bool) {
	if n == nil {
		return "", false
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if e := n.byKey[key]; e != nil {
		return e.value, true
	}
	return "", false
}

// Len returns the number of keys.
func (n *Info) Len() int {
	if n == nil {
		return 0
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return len(n.entries)
}

// Key returns the key at an index, if there is one.
func (n *Info) Key(i int) (string, bool) {
	if n == nil {
		return "", false
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if i < 0 || i >= len(n.entries) {
		return "", false
	}
	return n.entries[i].key, true
}
