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

// counter is the number behind the shared file pointer. Any rank can add to it without help from
// the others. Ranks on one node keep it in shared memory. Otherwise it is in a hidden file in the
// data file's directory, made on the first addition.
type counter struct {
	token    int           // random; part of the name of the memory or hidden file
	word     *atomic.Int64 // nil if the counter is in a hidden file
	mapped   []byte
	memfd    *os.File // rank 0's shared memory, until the other ranks have mapped it
	file     *os.File // the hidden file, once this rank has used it
	dataPath string
}

// counterAddress says where rank 0's shared memory is. Its pid is 0 if there is none.
type counterAddress struct{ token, pid, fd int }

func nameOf(token int) string { return fmt.Sprintf(".tutti-pointer-%x", token) }

// create makes the counter, on rank 0. It tries to use shared memory if shared is set.
func (c *counter) create(shared bool) counterAddress {
	a := counterAddress{token: rand.Int()}
	if !shared {
		return a
	}
	if fd, err := unix.MemfdCreate(nameOf(a.token), unix.MFD_CLOEXEC); err == nil {
		c.memfd = os.NewFile(uintptr(fd), "")
		if c.memfd.Truncate(8) == nil {
			a.pid, a.fd = os.Getpid(), fd
		}
	}
	return a
}

// attach maps the counter's shared memory, and reports whether it could.
func (c *counter) attach(a counterAddress, ranks int) bool {
	c.token = a.token
	if ranks == 1 {
		c.word = new(atomic.Int64)
		return true
	}
	// In another PID namespace the path could lead to anything.
	path := fmt.Sprintf("/proc/%d/fd/%d", a.pid, a.fd)
	if target, _ := os.Readlink(path); target != "/memfd:"+nameOf(a.token)+" (deleted)" {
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

// finishSetup follows all ranks' calls of attach. If any failed, all use the hidden file.
func (c *counter) finishSetup(useFile bool, dataPath string) {
	c.memfd.Close() // a nil file is harmless
	if useFile {
		c.close()
	}
	c.dataPath = dataPath
}

func (c *counter) path() string { return dirOf(c.dataPath) + "/" + nameOf(c.token) }

// add adds n to the counter, and returns its previous value.
func (c *counter) add(n int) (before int, err error) {
	if c.word != nil {
		return int(c.word.Add(int64(n))) - n, nil
	}
	if c.file == nil {
		fd, err := openShared(c.path(), unix.O_RDWR|unix.O_CREAT*boolToInt(n > 0), 0o600)
		// Where the hidden file cannot be made, no rank has moved the pointer.
		if n == 0 && (errors.Is(err, unix.ENOENT) || errors.Is(err, os.ErrPermission) || errors.Is(err, unix.EROFS)) {
			return 0, nil
		} else if err != nil {
			return 0, failed(err, "make %q, where ranks on several nodes keep the shared pointer", c.path())
		}
		c.file = os.NewFile(uintptr(fd), c.path())
	}
	fd, name := int(c.file.Fd()), c.file.Name()
	err = withFcntlLock(fd, name, true, 0, 8, func() error {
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

func (c *counter) close() {
	c.memfd.Close()
	c.file.Close()
	if c.mapped != nil {
		_ = unix.Munmap(c.mapped) // nothing depends on it
	}
	*c = counter{token: c.token, dataPath: c.dataPath}
}

func (c *counter) remove() error {
	if err := unix.Unlink(c.path()); !errors.Is(err, unix.ENOENT) {
		return failed(err, "delete %q", c.path())
	}
	return nil
}
