package handle

import (
	"slices"
	"sync"
	"sync/atomic"
)

// Language says how a value, or a callback's arguments, are passed.
type Language uint8

// The languages.
const (
	C          Language = iota
	FortranOld          // MPI-1's, with plain integers
	FortranNew          // with integers as wide as an address
)

// Keyval is a key for attributes. Its handle lasts until it is freed and no attribute has it.
type Keyval struct {
	Handle       Handle
	For          Handle // the null handle of the objects that it suits
	Language     Language
	Copy, Delete uintptr // callbacks, or 0
	State        int
	Freed        atomic.Bool
	users        atomic.Int32 // attributes, less one once it is freed
}

// Release ends one use of the key: an attribute's, or the program's own.
func (k *Keyval) Release() {
	if k.users.Add(-1) < 0 {
		Keyvals.Remove(k.Handle)
	}
}

// Attribute is a value under a key. C sees one that Fortran has set by the address of Word.
type Attribute struct {
	Word     int
	Language Language
	Key      *Keyval
}

// Attributes are those of one object, oldest first.
type Attributes struct {
	mu  sync.Mutex
	all []*Attribute
}

// All returns a copy of the list.
func (s *Attributes) All() []*Attribute {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.all)
}

// Find returns the attribute that has a key, or nil.
func (s *Attributes) Find(k *Keyval) *Attribute {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.all, func(a *Attribute) bool { return a.Key == k }); i >= 0 {
		return s.all[i]
	}
	return nil
}

// Add adds an attribute.
func (s *Attributes) Add(a *Attribute) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a.Key.users.Add(1)
	s.all = append(s.all, a)
}

// Remove removes an attribute, if it is still there.
func (s *Attributes) Remove(a *Attribute) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(s.all, a); i >= 0 {
		s.all = slices.Delete(s.all, i, i+1)
		a.Key.Release()
	}
}
