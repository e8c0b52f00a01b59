//go:build pmix && cgo

package bootstrap

import "github.com/tutti-mpi/tutti/internal/bootstrap/pmix"

func connectPMIx() (Launcher, error) {
	client, err := pmix.Connect()
	if err != nil {
		return nil, err
	}
	return client, nil
}
