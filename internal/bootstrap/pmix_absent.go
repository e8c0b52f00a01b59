//go:build !pmix || !cgo

package bootstrap

import "errors"

func connectPMIx() (Launcher, error) {
	return nil, errors.New("this program cannot load the PMIx library: build it with -tags pmix and CGO_ENABLED=1")
}
