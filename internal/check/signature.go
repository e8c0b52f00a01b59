package check

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/tutti-mpi/tutti/internal/rt/datatype"
)

// Digest is the part of a Signature that a comparison needs. It holds no pointer, so it can be sent.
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
	// The first runs of equal types, for messages:
	runs      [4]run
	used      int
	truncated bool // there are more runs than these
}

type run struct {
	name  string
	count int
}

const (
	prime = 1<<61 - 1
	base  = 0x1e3779b97f4a7c15
)

func mulMod(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return bits.Rem64(high, low, prime)
}

// Of returns the signature of count elements of t.
func Of(count int, t *datatype.Type) Signature {
	if count == 0 {
		return Signature{}
	}
	return signaturesOf(t).of(t).repeat(count)
}

// Accepts reports whether a message's signature is a prefix of that of an array of t. It does not check the array's
// length.
func Accepts(t *datatype.Type, message Digest) bool {
	k := signaturesOf(t)
	if message.Untyped || t.Size() == 0 || k.of(t).Untyped {
		return true
	}
	return k.prefix(t, message.Bytes).Digest == message
}

// signatures holds the signatures of a derived type and of all the derived types that it is made of.
type signatures map[*datatype.Type]Signature

func signaturesOf(t *datatype.Type) signatures {
	k := signatures{}
	for u := range t.BottomUp {
		if !u.Predefined() {
			k[u] = k.join(u)
		}
	}
	return k
}

func (k signatures) of(t *datatype.Type) Signature {
	if t.Predefined() {
		return k.join(t)
	}
	return k[t]
}

// join returns t's signature, given those of its parts.
func (k signatures) join(t *datatype.Type) (s Signature) {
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
func (k signatures) prefix(t *datatype.Type, bytes int) (s Signature) {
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
	s.Digest = Digest{s.Bytes + next.Bytes, (mulMod(s.Hash, next.shift) + next.Hash) % prime, s.Untyped || next.Untyped}
	s.shift = mulMod(s.shift, next.shift)
	for _, r := range next.runs[:next.used] {
		switch last := &s.runs[s.used-1]; {
		case s.truncated:
		case last.name == r.name:
			last.count += r.count
		case s.used == len(s.runs):
			s.truncated = true
		default:
			s.runs[s.used] = r
			s.used++
		}
	}
	s.truncated = s.truncated || next.truncated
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
	if s.truncated {
		words = append(words, fmt.Sprintf("... (%d bytes)", s.Bytes))
	}
	return strings.Join(words, ", ")
}

// member is a run of one type within another.
type member struct {
	count int
	t     *datatype.Type
}

// membersOf returns the parts of a type that has data, in order, or nil for a basic one.
func membersOf(t *datatype.Type) []member {
	combiner, args, types := t.Contents()
	switch combiner {
	case datatype.CombinerNamed:
		return pairs[t]
	case datatype.CombinerStruct:
		members := make([]member, len(types))
		for i, inner := range types {
			members[i] = member{args[1+i], inner}
		}
		return members
	}
	return []member{{t.Size() / types[0].Size(), types[0]}}
}

// pairs has the value and the index of each of the types for MPI_MINLOC and MPI_MAXLOC.
var pairs = map[*datatype.Type][]member{
	datatype.FloatInt:           {{1, datatype.Float}, {1, datatype.Int}},
	datatype.DoubleInt:          {{1, datatype.Double}, {1, datatype.Int}},
	datatype.LongInt:            {{1, datatype.Long}, {1, datatype.Int}},
	datatype.ShortInt:           {{1, datatype.Short}, {1, datatype.Int}},
	datatype.LongDoubleInt:      {{1, datatype.LongDouble}, {1, datatype.Int}},
	datatype.TwoInt:             {{1, datatype.Int}, {1, datatype.Int}},
	datatype.TwoInteger:         {{1, datatype.Integer}, {1, datatype.Integer}},
	datatype.TwoReal:            {{1, datatype.Real}, {1, datatype.Real}},
	datatype.TwoDoublePrecision: {{1, datatype.DoublePrecision}, {1, datatype.DoublePrecision}},
}

// basic gives one signature to all the names of a representation, such as MPI_INT,
// MPI_INT32_T and MPI_INTEGER, since ranks in different languages share no others.
func basic(t *datatype.Type) Signature {
	const logical, character = 1 << 8, 1 << 9
	symbol := uint64(t.Kind())
	switch {
	case t.Class() == datatype.ClassLogical:
		symbol = logical
	case t.Size() == 1: // whether a char has a sign depends on the machine
		symbol = character
	}
	s := Signature{shift: base, used: 1}
	s.Digest = Digest{t.Size(), symbol | uint64(t.Size())<<16, t == datatype.Byte || t == datatype.Packed}
	s.runs[0] = run{t.Name(), 1}
	return s
}
