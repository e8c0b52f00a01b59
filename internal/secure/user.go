package secure

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// CheckSameUser fails if another user's process is at the other end of a Unix socket. An abstract socket needs this,
// since it has no file permissions.
func CheckSameUser(socket int) error {
	peer, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err == nil && int(peer.Uid) != unix.Geteuid() {
		return fmt.Errorf("it runs as user %d, and this rank as %d", peer.Uid, unix.Geteuid())
	}
	return err
}
