package handle

import "math/bits"

// Release ends one use of the key: an attribute's, or the program's own.
func (k *Keyval) Release() {
	users := k.users.Add(-1)
	if users < 0 {
		Keyvals.Remove(k.Handle)
	}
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
	if t := s.byKey.Load(); t != nil {
		return t.slots[t.find(uint32(k.Handle))].attribute
	}
	return nil
}

// change takes the lock, and has readers wait until the function that it returns has been called.
func (s *Attributes) change() (done func()) {
	s.mu.Lock()
	s.version.Add(1)
	return func() {
		s.version.Add(1)
		s.mu.Unlock()
	}
}

// Add adds an attribute. Any other with its key can no longer be found, but stays until it is removed.
func (s *Attributes) Add(a *Attribute) {
	defer s.change()()
	a.Key.users.Add(1)
	a.element = s.byAge.PushBack(a)
	t := s.byKey.Load()
	if t == nil || 2*s.byAge.Len() > len(t.slots) {
		t = &attributeTable{slots: make([]attributeSlot, 2<<bits.Len(uint(s.byAge.Len()))), smaller: t}
		for i := 0; t.smaller != nil && i < len(t.smaller.slots); i++ {
			if old := t.smaller.slots[i].attribute; old != nil {
				t.put(old)
			}
		}
		s.byKey.Store(t)
	}
	t.put(a)
}

func (t *attributeTable) put(a *Attribute) {
	slot := &t.slots[t.find(uint32(a.Key.Handle))]
	slot.attribute = a
	slot.key.Store(uint32(a.Key.Handle))
	slot.inC.Store(int64(a.Value(C)))
	slot.inFortran.Store(int64(a.Word))
}

// take frees a slot, and returns the attribute that it held.
func (slot *attributeSlot) take() (a *Attribute) {
	slot.key.Store(0)
	a, slot.attribute = slot.attribute, nil
	return a
}

// Remove removes an attribute, if it is still there.
func (s *Attributes) Remove(a *Attribute) {
	defer s.change()()
	if a == nil || a.element == nil {
		return
	}
	s.byAge.Remove(a.element)
	a.element = nil
	t := s.byKey.Load()
	if i := t.find(uint32(a.Key.Handle)); t.slots[i].attribute == a {
		t.slots[i].take()
		for i = (i + 1) % len(t.slots); t.slots[i].attribute != nil; i = (i + 1) % len(t.slots) {
			t.put(t.slots[i].take()) // a search for it may have passed the slot that is now free
		}
	}
	a.Key.Release()
}
