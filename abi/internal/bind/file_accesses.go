package bind

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/file"
)

// Each method in this file serves a read and the matching write: FileAccessAt is MPI_File_read_at and
// MPI_File_write_at.

// fileAccess is a read or a write that is being described. Then do, start or begin makes the blocking, non-blocking
// or split collective call.
type fileAccess struct {
	f *handle.File
	file.Access
}

// fileAccess describes an independent read or write at the individual file pointer.
func (c *call) fileAccess(f *handle.File, buf uintptr, count int, t *handle.Datatype) fileAccess {
	if c.writes {
		declareBuffer(program.Read, region(buf, count, t))
	} else {
		declareBuffer(program.Write, region(buf, count, t))
	}
	return fileAccess{f, file.Access{Positioning: file.Individual, Write: c.writes, Buffer: region(buf, count, t), Caller: c.Caller, Binding: t}}
}

func (a fileAccess) at(offset int) fileAccess {
	a.Positioning, a.Offset = file.Explicit, offset
	return a
}

func (a fileAccess) shared() fileAccess {
	a.Positioning = file.Shared
	return a
}

func (a fileAccess) all() fileAccess {
	a.Collective = true
	return a
}

func (a fileAccess) do(status *handle.Status) error { return storeFileStatus(status)(a.f.Do(a.Access)) }
func (a fileAccess) start() (handle.Handle, error)  { return handleOf(a.f.Start(a.Access)) }
func (a fileAccess) begin() error                   { return a.f.Begin(a.Access) }

// storeFileStatus returns a function that stores the status of an access. One that fails still reports its bytes.
func storeFileStatus(status *handle.Status) func(int, error) error {
	return func(bytes int, err error) error {
		status.Set(&core.Status{Source: core.AnySource, Tag: core.AnyTag, Bytes: bytes})
		return err
	}
}

func (c *call) FileAccess(f *handle.File, buf uintptr, count int, t *handle.Datatype, status *handle.Status) error {
	return c.fileAccess(f, buf, count, t).do(status)
}

func (c *call) FileAccessAll(f *handle.File, buf uintptr, count int, t *handle.Datatype, status *handle.Status) error {
	return c.fileAccess(f, buf, count, t).all().do(status)
}

func (c *call) FileAccessShared(f *handle.File, buf uintptr, count int, t *handle.Datatype, status *handle.Status) error {
	return c.fileAccess(f, buf, count, t).shared().do(status)
}

func (c *call) FileAccessOrdered(f *handle.File, buf uintptr, count int, t *handle.Datatype, status *handle.Status) error {
	return c.fileAccess(f, buf, count, t).shared().all().do(status)
}

func (c *call) FileAccessAt(f *handle.File, offset int, buf uintptr, count int, t *handle.Datatype, status *handle.Status) error {
	return c.fileAccess(f, buf, count, t).at(offset).do(status)
}

func (c *call) FileAccessAtAll(f *handle.File, offset int, buf uintptr, count int, t *handle.Datatype, status *handle.Status) error {
	return c.fileAccess(f, buf, count, t).at(offset).all().do(status)
}

func (c *call) FileIaccess(f *handle.File, buf uintptr, count int, t *handle.Datatype) (handle.Handle, error) {
	return c.fileAccess(f, buf, count, t).start()
}

func (c *call) FileIaccessAll(f *handle.File, buf uintptr, count int, t *handle.Datatype) (handle.Handle, error) {
	return c.fileAccess(f, buf, count, t).all().start()
}

func (c *call) FileIaccessShared(f *handle.File, buf uintptr, count int, t *handle.Datatype) (handle.Handle, error) {
	return c.fileAccess(f, buf, count, t).shared().start()
}

func (c *call) FileIaccessAt(f *handle.File, offset int, buf uintptr, count int, t *handle.Datatype) (handle.Handle, error) {
	return c.fileAccess(f, buf, count, t).at(offset).start()
}

func (c *call) FileIaccessAtAll(f *handle.File, offset int, buf uintptr, count int, t *handle.Datatype) (handle.Handle, error) {
	return c.fileAccess(f, buf, count, t).at(offset).all().start()
}

func (c *call) FileAccessAllBegin(f *handle.File, buf uintptr, count int, t *handle.Datatype) error {
	return c.fileAccess(f, buf, count, t).all().begin()
}

func (c *call) FileAccessOrderedBegin(f *handle.File, buf uintptr, count int, t *handle.Datatype) error {
	return c.fileAccess(f, buf, count, t).shared().all().begin()
}

func (c *call) FileAccessAtAllBegin(f *handle.File, offset int, buf uintptr, count int, t *handle.Datatype) error {
	return c.fileAccess(f, buf, count, t).at(offset).all().begin()
}

func (c *call) FileAccessAllEnd(f *handle.File, _ uintptr, status *handle.Status) error {
	return storeFileStatus(status)(f.End(c.writes, file.Individual))
}

func (c *call) FileAccessOrderedEnd(f *handle.File, _ uintptr, status *handle.Status) error {
	return storeFileStatus(status)(f.End(c.writes, file.Shared))
}

func (c *call) FileAccessAtAllEnd(f *handle.File, _ uintptr, status *handle.Status) error {
	return storeFileStatus(status)(f.End(c.writes, file.Explicit))
}
