package multihome

import (
	"errors"
	"io"

	"golang.org/x/sys/unix"
)

// Dropped reports whether an error says that the other end has closed the connection.
func Dropped(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, unix.ECONNRESET) || errors.Is(err, unix.EPIPE)
}
