package file

import (
	"errors"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// openShared opens a file that a rank on another node may just have created. An NFS client remembers for up to a
// minute that a name was missing, and asks the server again only to create it. So there this may create the file.
func openShared(path string, flags int, permissions uint32) (fd int, err error) {
	fd, err = kernel.open(path, flags, permissions)
	if errors.Is(err, unix.ENOENT) && kernel.typeAt(filepath.Dir(path)) == unix.NFS_SUPER_MAGIC {
		return kernel.open(path, flags|unix.O_CREAT, permissions)
	}
	return fd, err
}
