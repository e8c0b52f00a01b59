package bootstrap

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/machine"
)

// Singleton is the Launcher of a process that was started without one. The zero value is ready to use.
type Singleton struct{ values, ports sync.Map }

// Rank implements Launcher.
func (*Singleton) Rank() int { return 0 }

// Size implements Launcher.
func (*Singleton) Size() int { return 1 }

// Nodes implements Launcher.
func (*Singleton) Nodes() ([]int32, error) { return []int32{0}, nil }

// AppNum implements Launcher.
func (*Singleton) AppNum() (int, error) { return 0, nil }

// UniverseSize returns the number of CPUs that the process may use.
func (*Singleton) UniverseSize() int {
	cpus, _ := machine.Allowed() // without them the size is not known
	return min(len(cpus), cmp.Or(machine.QuotaCPUs(), len(cpus)))
}

// Put implements Launcher.
func (s *Singleton) Put(key, value string) error {
	s.values.Store(key, value)
	return nil
}

// Fence implements Launcher.
func (*Singleton) Fence() error { return nil }

// Get implements Launcher.
func (s *Singleton) Get(key string) (string, error) {
	if value, found := s.values.Load(key); found {
		return value.(string), nil
	}
	return "", fmt.Errorf("no value has been put for %s", key)
}

// GetMany implements Launcher.
func (s *Singleton) GetMany(keys []string) (map[string]string, error) {
	return pmi.GetEach(keys, s.Get)
}

// Publish implements Launcher.
func (s *Singleton) Publish(service, port string) error {
	if _, exists := s.ports.LoadOrStore(service, port); exists {
		return errors.New("it is published already")
	}
	return nil
}

// Lookup implements Launcher.
func (s *Singleton) Lookup(service string) (string, error) {
	value, _ := s.ports.Load(service)
	port, _ := value.(string)
	return port, nil
}

// Unpublish implements Launcher.
func (s *Singleton) Unpublish(service string) error {
	if _, existed := s.ports.LoadAndDelete(service); !existed {
		return errors.New("it is not published")
	}
	return nil
}

// OnExit implements Launcher.
func (*Singleton) OnExit(func()) {}

// Abort implements Launcher.
func (*Singleton) Abort(int) {}

// Finalize implements Launcher.
func (*Singleton) Finalize() error { return nil }
