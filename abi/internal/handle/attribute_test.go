package handle

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
)

// One goroutine sets and deletes attributes, while another reads one that stays.
func TestAttributesAreReadWhileOthersChange(t *testing.T) {
	var (
		s       Attributes
		done    atomic.Bool
		reading sync.WaitGroup
	)
	keys := make([]Keyval, 500)
	for i := range keys {
		keys[i].Handle = userDefined | Handle(i)
	}
	held := map[*Keyval]*Attribute{}
	set := func(k *Keyval, word int) {
		old := held[k]
		held[k] = &Attribute{Key: k, Word: word}
		s.Add(held[k])
		s.Remove(old)
	}
	stays := &keys[0]
	set(stays, 7)
	reading.Go(func() {
		for !done.Load() {
			if value, found, err := s.Value(stays, C); value != 7 || !found || err != nil {
				t.Errorf("got %d, %v, %v", value, found, err)
				return
			}
		}
	})
	for step := range 50000 {
		switch k := &keys[1+rand.N(len(keys)-1)]; step % 3 {
		case 0:
			set(k, step)
		case 1:
			s.Remove(held[k])
			delete(held, k)
		default:
			set(stays, 7)
		}
		k := &keys[rand.N(len(keys))]
		if value, found, _ := s.Value(k, FortranNew); s.Find(k) != held[k] || found != (held[k] != nil) || found && value != held[k].Word {
			t.Errorf("step %d: key %#x has %d, %v, and should have %+v", step, k.Handle, value, found, held[k])
			break
		}
	}
	done.Store(true)
	reading.Wait()
}
