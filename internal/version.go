// Package internal has the number of the release, and the version by which Tutti's processes tell whether
// they can work together. It lies above the packages that it describes, since go:embed reaches only downwards.
package internal

import (
	"embed"
	"strconv"
	"sync"

	"github.com/tutti-mpi/tutti/internal/digest"
)

// sources is the code that lays out shared memory, or that decides what one rank sends to another.
//
//go:embed check/[a-z]*.go coll/[a-z]*.go core/[a-z]*.go datarep/[a-z]*.go dynamic/[a-z]*.go file/[a-z]*.go rma/[a-z]*.go
//go:embed rt/*/[a-z]*.go secure/[a-z]*.go transport/[a-z]*.go transport/*/[a-z]*.go tune/[a-z]*.go
var sources embed.FS

// linked is the version, if the Makefile has given it to the linker. A C rank then never reads the sources into memory.
var linked string

// Version returns a digest of those sources. Ranks of different versions refuse
// each other, and a launcher reads the shared memory only of ranks of its own version.
var Version = sync.OnceValue(func() int32 {
	if version, err := strconv.ParseInt(linked, 10, 32); err == nil {
		return int32(version)
	}
	return digest.Of(sources)
})

// VersionText returns Version in decimal.
func VersionText() string { return strconv.Itoa(int(Version())) }
