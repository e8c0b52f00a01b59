package stdio

import (
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// After a read of under shortRead bytes, the next is at least batchDelay later. A rank that prints
// line after line then fills the pipe without waking the reader for each, which would double its cost.
const (
	shortRead  = 512
	batchDelay = time.Millisecond
)

// pipeReader reads one pipe of a rank's output.
type pipeReader struct {
	file      *os.File
	notBefore time.Time

	mu       sync.Mutex
	draining bool
	rest     io.Reader // once draining, the bytes that the pipe held then
}

func (r *pipeReader) Read(p []byte) (int, error) {
	time.Sleep(time.Until(r.notBefore))
	n, err := r.source().Read(p)
	if n < shortRead {
		r.notBefore = time.Now().Add(batchDelay)
	}
	return n, err
}

func (r *pipeReader) source() io.Reader {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.draining {
		return r.file
	}
	if r.rest == nil {
		unread := 0
		if raw, err := r.file.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { unread, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ) }) // a pipe always answers
		}
		_ = r.file.SetReadDeadline(time.Time{})
		r.rest = io.LimitReader(r.file, int64(unread))
	}
	return r.rest
}

func (r *pipeReader) SetReadDeadline(t time.Time) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.draining {
		return nil
	}
	return r.file.SetReadDeadline(t)
}

// drain makes the stream end after the bytes that are in the pipe.
func (r *pipeReader) drain() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.draining {
		r.draining = true
		_ = r.file.SetReadDeadline(time.Now()) // interrupts a read; fails only if the stream has ended
	}
}
