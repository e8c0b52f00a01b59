// Package match holds MPI's two matching queues: posted receives and unexpected messages.
//
// A receive has one of four patterns, by which of source and tag are wildcards. A message can match just
// one key of each pattern, so both queues can be looked up by key, in a time that does not grow with their depth.
// Most matches are among the oldest few, so a queue is indexed only once a short walk has failed.
package match

// The wildcards, with MPICH's values.
const (
	AnySource = -2
	AnyTag    = -1
)

const (
	shortWalk        = 8
	anyTagPattern    = 1
	anySourcePattern = 2
	patterns         = 4
)

// Key is a message's envelope. A receive's may hold wildcards.
type Key struct {
	Context     uint64
	Source, Tag int32
}

// Internal reports whether the key is that of a collective or of another message of Tutti's own. Their contexts are odd.
func (k Key) Internal() bool { return k.Context&1 != 0 }

// Accepts reports whether a receive with key k matches a message.
func (k Key) Accepts(m Key) bool {
	return k.Context == m.Context && (k.Source == m.Source || k.Source == AnySource) && (k.Tag == m.Tag || k.Tag == AnyTag)
}

func (k Key) pattern() int {
	p := 0
	if k.Tag == AnyTag {
		p = anyTagPattern
	}
	if k.Source == AnySource {
		p |= anySourcePattern
	}
	return p
}

// as returns the key of the receives of pattern p that match a message's key.
func (k Key) as(p int) Key {
	if p&anyTagPattern != 0 {
		k.Tag = AnyTag
	}
	if p&anySourcePattern != 0 {
		k.Source = AnySource
	}
	return k
}
