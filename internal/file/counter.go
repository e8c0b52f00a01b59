package file

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// counter is a number that a file's ranks add to without each other's help. Ranks that share
// memory keep it there. Others keep it in a hidden file beside the file, made when one first adds to it.
type counter struct {
	token  int
	word   *atomic.Int64 // or nil
	mapped []byte
	file   *os.File // the memory while it is on offer, or else the hidden file
	beside string
}

// ticket leads to the first rank's memory, unless its pid is 0.
type ticket struct{ token, pid, fd int }

func nameOf(token int) string { return fmt.Sprintf(".tutti-pointer-%x", token) }

// offer is for the first rank.
func (c *counter) offer(shared bool) ticket {
	t := ticket{token: rand.Int()}
	if !shared {
		return t
	}
	if fd, err := unix.MemfdCreate(nameOf(t.token), unix.MFD_CLOEXEC); err == nil {
		c.file = os.NewFile(uintptr(fd), "")
		if c.file.Truncate(8) == nil {
			t.pid, t.fd = os.Getpid(), fd
		}
	}
	return t
}

// accept reports whether this rank can reach the memory.
func (c *counter) accept(t ticket, ranks int) bool {
	c.token = t.token
	if ranks == 1 {
		c.word = new(atomic.Int64)
		return true
	}
	// In another PID namespace the path could lead to anything.
	path := fmt.Sprintf("/proc/%d/fd/%d", t.pid, t.fd)
	if target, _ := os.Readlink(path); target != "/memfd:"+nameOf(t.token)+" (deleted)" {
		return false
	}
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	c.mapped, err = unix.Mmap(fd, 0, 8, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err == nil {
		c.word = raw.At[atomic.Int64](raw.Addr(&c.mapped[0]))
	}
	return err == nil
}

// settle ends the offer. The ranks are apart if any could not accept it.
func (c *counter) settle(apart bool, beside string) {
	c.closeFile()
	if apart {
		c.close()
	}
	c.beside = beside
}

func (c *counter) path() string { return folderOf(c.beside) + "/" + nameOf(c.token) }

func (c *counter) onDisk() bool { return c.file != nil }

// add returns the number as it was.
func (c *counter) add(n int) (before int, err error) {
	if c.word != nil {
		return int(c.word.Add(int64(n))) - n, nil
	}
	if c.file == nil {
		c.file, err = os.OpenFile(c.path(), os.O_RDWR|os.O_CREATE*truth(n > 0), 0o600)
		if n == 0 && errors.Is(err, unix.ENOENT) {
			return 0, nil
		} else if err != nil {
			return 0, failed(err, "make %q, where ranks on several nodes keep the shared pointer", c.path())
		}
	}
	fd, name := int(c.file.Fd()), c.file.Name()
	err = locked(fd, name, true, 0, 8, func() error {
		var word [8]byte // stays zero if the file is new
		_, err := unix.Pread(fd, word[:], 0)
		before = int(binary.LittleEndian.Uint64(word[:]))
		if err == nil && n > 0 {
			_, err = c.file.WriteAt(binary.LittleEndian.AppendUint64(nil, uint64(before+n)), 0)
		}
		return failed(err, "update the shared pointer in %q", name)
	})
	return before, err
}

func (c *counter) closeFile() {
	if c.file != nil {
		c.file.Close()
		c.file = nil
	}
}

func (c *counter) close() {
	c.closeFile()
	if c.mapped != nil {
		_ = unix.Munmap(c.mapped) // nothing depends on it
	}
	c.word, c.mapped = nil, nil
}

func (c *counter) remove() error {
	if err := unix.Unlink(c.path()); !errors.Is(err, unix.ENOENT) {
		return failed(err, "delete %q", c.path())
	}
	return nil
}
