// Package ofi is the transport over libfabric, for InfiniBand, RoCE, EFA and similar networks. Its
// Endpoint implements netconn.Fabric. Start at Open, Endpoint.Send and Endpoint.Next.
//
// It needs cgo and the build tag ofi, but loads the library only in Open. One reliable datagram
// endpoint serves all peers. Each peer's byte stream travels as numbered packets, through pools of
// buffers whose size does not depend on the job. Large messages use RDMA reads.
package ofi

import (
	"io/fs"
	"net/netip"
	"os"
	"strings"

	"github.com/tutti-mpi/tutti/internal/secure"
)

// Config is what Open needs.
type Config struct {
	Rank, Size int
	// LocalRank counts the job's ranks on this node. It decides which of several cards the rank uses.
	LocalRank int
	// HardwareOnly rejects the providers that run on ordinary sockets.
	HardwareOnly bool
	// OneNode makes those providers prefer loopback.
	OneNode bool
	// Secret is not called before the first Add or Next.
	Secret func() (secure.Secret, error)
	// Allow, unless nil, says which of the host's IP addresses may be used.
	Allow func(netip.Addr) bool
}

// Present reports whether the host has hardware that libfabric is needed for. It loads nothing.
func Present() bool { return present(os.DirFS("/sys/class")) }

func present(classes fs.FS) bool {
	// RoCE, iWARP, Omni-Path and EFA are all in this class. The patterns are well formed.
	ports, _ := fs.Glob(classes, "infiniband/*/ports/*/state")
	for _, port := range ports {
		if state, _ := fs.ReadFile(classes, port); strings.Contains(string(state), "ACTIVE") {
			return true
		}
	}
	slingshot, _ := fs.Glob(classes, "cxi/cxi*")
	return len(slingshot) > 0
}
