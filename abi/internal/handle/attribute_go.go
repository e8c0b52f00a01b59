package handle

import (
	"container/list"
	"sync"
	"sync/atomic"
)

// Language says how an attribute's value, or a callback's arguments, are passed.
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
	For          Handle // the null handle of the kind of object that it is for
	Language     Language
	Copy, Delete uintptr // callbacks, or 0
	State        int
	Freed        atomic.Bool
	users        atomic.Int32 // the attributes that have it, less one once the program has freed it
}

// Release ends one use of the key: an attribute's, or the program's own.
func (k *Keyval) Release() {
	users := k.users.Add(-1)
	if users < 0 {
		Keyvals.Remove(k.Handle)
	}
}

// Attribute is a value under a key. C sees one that Fortran has set by the address of Word.
type Attribute struct {
	Word     int
	Language Language
	Key      *Keyval
}

// Attributes holds the attributes of one object.
type Attributes struct {
	mu       sync.Mutex
	byAge    list.List // of *Attribute, oldest first
	byKey    map[*Keyval]*Attribute
	elements map[*Attribute]*list.Element
}

// All returns the attributes, oldest first.
func (s *Attributes) All() []*Attribute {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := make([]*Attribute, 0, s.byAge.Len())
	for e := s.byAge.Front(); e != nil; e = e.Next() {
		all = append(all, e.Value.(*Attribute))
	}
	return all
}

// Newest returns the attribute that was added last, or nil.
func (s *Attributes) Newest() *Attribute {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.byAge.Back(); e != nil {
		return e.Value.(*Attribute)
	}
	return nil
}

// Find returns the attribute that has a key, or nil.
func (s *Attributes) Find(k *Keyval) *Attribute {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byKey[k]
}

// Add adds an attribute. Any other with its key can no longer be found, but stays until it is removed.
func (s *Attributes) Add(a *Attribute) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byKey == nil {
		s.byKey, s.elements = map[*Keyval]*Attribute{}, map[*Attribute]*list.Element{}
	}
	a.Key.users.Add(1)
	s.byKey[a.Key] = a
	s.elements[a] = s.byAge.PushBack(a)
}

// Remove removes an attribute, if it is still there.
func (s *Attributes) Remove(a *Attribute) {
	s.mu.Lock()
	defer s.mu.Unlock()
	element := s.elements[a]
	if element == nil {
		return
	}
	s.byAge.Remove(element)
	delete(s.elements, a)
	if s.byKey[a.Key] == a {
		delete(s.byKey, a.Key)
	}
	a.Key.Release()
}
