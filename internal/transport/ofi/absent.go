//go:build !ofi || !cgo

package ofi

import (
	"errors"

	"github.com/tutti-mpi/tutti/internal/rt/fabric"
	"github.com/tutti-mpi/tutti/internal/secure"
)

// Endpoint stands in for the real one in a build without libfabric. Open never returns one.
type Endpoint struct{ endpoint }

type endpoint interface {
	Start(secure.Secret) *fabric.Endpoint
	Provider() string
	Address() []byte
	Add(peer int, address []byte) error
	Close()
}

// Open fails.
func Open(Config) (*Endpoint, error) {
	return nil, errors.New("this program cannot load libfabric: build it with -tags ofi and CGO_ENABLED=1")
}
