package file

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
)

func imitate(t *testing.T, calls systemCalls) {
	kernel = calls
	t.Cleanup(func() { kernel = linux{} })
}

// missedLookups is a client that remembers every name as missing, so that only an open that would create a file finds it.
type missedLookups struct {
	linux
	magic int64
}

func (m missedLookups) typeAt(string) int64 { return m.magic }
func (m missedLookups) typeOf(int) int64    { return m.magic }

func (m missedLookups) open(path string, flags int, permissions uint32) (int, error) {
	if flags&unix.O_CREAT == 0 {
		return -1, unix.ENOENT
	}
	return m.linux.open(path, flags, permissions)
}

func TestCreatingAFileThatAnNFSClientHasLookedFor(t *testing.T) {
	imitate(t, missedLookups{magic: unix.NFS_SUPER_MAGIC})
	name := t.TempDir() + "/data"
	onRanks(t, 3, func(world *core.Comm) error {
		f, err := Open(world, name, Create|Exclusive|WriteOnly, nil, 0)
		if err != nil {
			return err
		}
		_, err = f.move(true, []byte{'a' + byte(world.Rank)}, world.Rank)
		return cmp.Or(err, f.Close(0))
	})
	if got, err := os.ReadFile(name); string(got) != "abc" {
		t.Errorf("the file holds %q (%v)", got, err)
	}
}

// Elsewhere a missing file means that the nodes do not share the directory, and each must not get a file of its own.
func TestOnlyRank0CreatesAFileOutsideNFS(t *testing.T) {
	imitate(t, missedLookups{magic: unix.EXT4_SUPER_MAGIC})
	name := t.TempDir() + "/data"
	onRanks(t, 2, func(world *core.Comm) error {
		if _, err := Open(world, name, Create|WriteOnly, nil, 0); fault.ClassOf(err) != fault.NoSuchFile {
			return fmt.Errorf("the open gives %w", err)
		}
		return nil
	})
}

func TestReadingASharedPointerThatAnNFSClientHasLookedFor(t *testing.T) {
	imitate(t, missedLookups{magic: unix.NFS_SUPER_MAGIC})
	path := t.TempDir() + "/data"
	writer, reader := counter{dataPath: path}, counter{dataPath: path}
	defer writer.close()
	defer reader.close()
	_, addErr := writer.add(5)
	if got, err := reader.add(0); got != 5 || errors.Join(addErr, err) != nil {
		t.Errorf("the pointer is at %d (%v, %v)", got, addErr, err)
	}
}

// readOnlyNFS is an export in which nothing can be created.
type readOnlyNFS struct{ missedLookups }

func (readOnlyNFS) open(_ string, flags int, _ uint32) (int, error) {
	if flags&unix.O_CREAT != 0 {
		return -1, unix.EROFS
	}
	return -1, unix.ENOENT
}

func TestReadingASharedPointerNeedsNoWritableDirectory(t *testing.T) {
	imitate(t, readOnlyNFS{missedLookups{magic: unix.NFS_SUPER_MAGIC}})
	c := counter{dataPath: t.TempDir() + "/data"}
	if got, err := c.add(0); got != 0 || err != nil {
		t.Errorf("the pointer is at %d (%v)", got, err)
	}
}
