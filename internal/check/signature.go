// Package check has what ranks tell each other under the check setting, and how they
// compare it: type signatures, and the cards that describe a collective call.
package check

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/tutti-mpi/tutti/internal/rt/datatype"
)

// Digest is as much of a signature as a comparison needs. It holds no pointer, so it can be sent.
type Digest struct {
	Bytes   int
	Hash    uint64
	Untyped bool // it has MPI_BYTE or MPI_PACKED in it, so only its size counts
}

// Signature is a sequence of basic types. Its hash is a polynomial, so that of a
// concatenation follows from those of the parts, and a count costs its logarithm.
type Signature struct {
	Digest
	shift uint64 // base to the power of the number of elements; 0 in the empty signature
	// Its start, for people:
	runs  [4]run
	used  int
	short bool // there are more runs than these
}

type run struct {
	name  string
	count int
}

const (
	prime = 1<<61 - 1
	base  = 0x1e3779b97f4a7c15
)

func times(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return bits.Rem64(high, low, prime)
}

// Of returns the signature of count elements of t.
func Of(count int, t *datatype.Type) Signature {
	if count == 0 {
		return Signature{}
	}
	return signaturesIn(t).of(t).repeat(count)
}

// Accepts reports whether a message is the start of an array of t. Whether it fits is another question.
func Accepts(t *datatype.Type, message Digest) bool {
	k := signaturesIn(t)
	if message.Untyped || t.Size() == 0 || k.of(t).Untyped {
		return true
	}
	return k.prefix(t, message.Bytes).Digest == message
}

// known has the signatures of the types that one is made of.
type known map[*datatype.Type]Signature

func signaturesIn(t *datatype.Type) known {
	k := known{}
	for u := range t.BottomUp {
		if !u.Predefined() {
			k[u] = k.join(u)
		}
	}
	return k
}

func (k known) of(t *datatype.Type) Signature {
	if t.Predefined() {
		return k.join(t)
	}
	return k[t]
}

// join returns t's signature, given those of its parts.
func (k known) join(t *datatype.Type) (s Signature) {
	if t.Size() == 0 {
		return s
	}
	members := membersOf(t)
	if members == nil {
		return basic(t)
	}
	for _, m := range members {
		s = s.then(k.of(m.t).repeat(m.count))
	}
	return s
}

// prefix returns the basic elements that lie wholly within the first bytes of an array of t.
func (k known) prefix(t *datatype.Type, bytes int) (s Signature) {
	for t != nil && s.Bytes < bytes {
		s = s.then(k.of(t).repeat((bytes - s.Bytes) / t.Size()))
		members := membersOf(t)
		t = nil
		for _, m := range members {
			if bytes-s.Bytes < m.count*m.t.Size() {
				t = m.t
				break
			}
			s = s.then(k.of(m.t).repeat(m.count))
		}
	}
	return s
}

// then returns s followed by next.
func (s Signature) then(next Signature) Signature {
	if s.Bytes == 0 {
		return next
	}
	if next.Bytes == 0 {
		return s
	}
	s.Digest = Digest{s.Bytes + next.Bytes, (times(s.Hash, next.shift) + next.Hash) % prime, s.Untyped || next.Untyped}
	s.shift = times(s.shift, next.shift)
	for _, r := range next.runs[:next.used] {
		switch last := &s.runs[s.used-1]; {
		case s.short:
		case last.name == r.name:
			last.count += r.count
		case s.used == len(s.runs):
			s.short = true
		default:
			s.runs[s.used] = r
			s.used++
		}
	}
	s.short = s.short || next.short
	return s
}

func (s Signature) repeat(count int) (all Signature) {
	for ; count > 0; count >>= 1 {
		if count&1 == 1 {
			all = all.then(s)
		}
		if count > 1 {
			s = s.then(s)
		}
	}
	return all
}

// String names the first types, as in "3 MPI_INT, 1 MPI_DOUBLE".
func (s Signature) String() string {
	if s.Bytes == 0 {
		return "no data"
	}
	var words []string
	for _, r := range s.runs[:s.used] {
		words = append(words, fmt.Sprint(r.count, " ", r.name))
	}
	if s.short {
		words = append(words, fmt.Sprintf("... (%d bytes)", s.Bytes))
	}
	return strings.Join(words, ", ")
}
