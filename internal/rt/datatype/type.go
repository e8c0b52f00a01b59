// Package datatype implements MPI's datatypes: the predefined ones, the constructors, and the
// copying between a type's layout in memory and the packed stream of its bytes.
//
// Start at type.go. A constructor (construct_go.go) compiles the type map into a tree of pieces
// (layout.go), which Pack and Unpack (pack.go) follow.
package datatype

import "sync/atomic"

// Type is a datatype. Apart from Uses it never changes, so goroutines and ranks may share it.
type Type struct {
	layout             piece
	lb, extent         int
	trueLB, trueExtent int
	kind               Kind
	class              Class
	markedLB, markedUB bool // the bound comes from a marker, and so sticks in derived types
	combiner           Combiner
	align              int // the strictest alignment of any basic element
	elements           int // basic elements in the type map
	valueSize          int // in a predefined pair, the size of the first member
	name               string
	args               []int
	types              []*Type
	basic              *Type // what Basic returns for a derived type
	repeated           *Type // what signatureUnit returns; nil for the type itself
	external           int   // what ExternalSize returns for a derived type
	depth              int   // how deeply its constructors are nested

	// Uses counts the requests that refer to the type. The engine maintains it.
	Uses atomic.Int32
}

// Combiner names the constructor that made a type.
type Combiner uint8

// The combiners.
const (
	CombinerNamed Combiner = iota
	CombinerDup
	CombinerContiguous
	CombinerVector
	CombinerHvector
	CombinerIndexed
	CombinerHindexed
	CombinerIndexedBlock
	CombinerHindexedBlock
	CombinerStruct
	CombinerSubarray
	CombinerDarray
	CombinerResized
)

// Size returns the number of bytes of data in one element.
func (t *Type) Size() int { return t.layout.size }

// LB returns the lower bound.
func (t *Type) LB() int { return t.lb }

// Extent returns the distance between elements of an array. It may be negative.
func (t *Type) Extent() int { return t.extent }

// TrueLB returns the offset of the lowest byte of data, or 0 if there is none.
func (t *Type) TrueLB() int { return t.trueLB }

// TrueExtent returns the number of bytes from the lowest byte of data to the highest.
func (t *Type) TrueExtent() int { return t.trueExtent }

// Dense reports whether count elements are, in type-map order, one run of
// bytes. The run starts TrueLB bytes after the buffer's address.
func (t *Type) Dense(count int) bool {
	p := &t.layout
	return p.node == nil && (t.extent == p.size || count == 1 || p.size == 0) || count == 0
}

// Predefined reports whether t is one of the standard's named types. A Dup of one is not.
func (t *Type) Predefined() bool { return t.combiner == CombinerNamed }

// Name returns the standard's name for a predefined type, and "" for any other.
func (t *Type) Name() string { return t.name }

// Kind returns the machine representation of a predefined type or a Dup of one, else KindNone.
func (t *Type) Kind() Kind { return t.kind }

// Class returns the class of a predefined type or a Dup of one, else ClassNone.
func (t *Type) Class() Class { return t.class }

// Basic returns the predefined type of all of t's data, or nil if t mixes several.
func (t *Type) Basic() *Type {
	if t.Predefined() {
		return t
	}
	return t.basic
}

// ExternalSize returns the bytes that one element takes in the external32 representation.
func (t *Type) ExternalSize() int {
	switch t {
	case Long, UnsignedLong, LongInt:
		return t.Size() - 4
	case WChar:
		return 2
	}
	if t.Predefined() {
		return t.Size()
	}
	return t.external
}

// Contents returns how t was made: the constructor, then its numbers and its
// types, each in the order of the standard's C binding with arrays laid end to
// end. The caller must not change the slices.
func (t *Type) Contents() (Combiner, []int, []*Type) { return t.combiner, t.args, t.types }
