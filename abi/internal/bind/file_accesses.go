package bind

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/file"
)

// Each method in this file serves both reads and writes, in their blocking, non-blocking or split collective form.
// The ordered functions are the collective ones at the shared file pointer.

const independent, collective = false, true

// describeAccess describes a read or a write. The offset counts only for explicit positioning.
func (c *call) describeAccess(where file.Positioning, all bool, offset int, buf uintptr, count int, t *handle.Datatype) file.Access {
	buffer := region(buf, count, t)
	if c.writes {
		declareBuffer(program.Read, buffer)
	} else {
		declareBuffer(program.Write, buffer)
	}
	return file.Access{Positioning: where, Offset: offset, Collective: all, Write: c.writes, Buffer: buffer, Caller: c.Caller, Binding: t}
}

// storeFileStatus returns a function that stores the status of an access. One that fails still reports its bytes.
func storeFileStatus(status *handle.Status) func(int, error) error {
	return func(bytes int, err error) error {
		status.Set(&core.Status{Source: core.AnySource, Tag: core.AnyTag, Bytes: bytes})
		return err
	}
}

func (c *call) doAccess(where file.Positioning, all bool, f *handle.File, buf uintptr, count int, t *handle.Datatype, status *handle.Status) error {
	return storeFileStatus(status)(f.Do(c.describeAccess(where, all, 0, buf, count, t)))
}

func (c *call) doAccessAt(all bool, f *handle.File, offset int, buf uintptr, count int, t *handle.Datatype, status *handle.Status) error {
	return storeFileStatus(status)(f.Do(c.describeAccess(file.Explicit, all, offset, buf, count, t)))
}

func (c *call) startAccess(where file.Positioning, all bool, f *handle.File, buf uintptr, count int, t *handle.Datatype) (handle.Handle, error) {
	return handleOf(f.Start(c.describeAccess(where, all, 0, buf, count, t)))
}

func (c *call) startAccessAt(all bool, f *handle.File, offset int, buf uintptr, count int, t *handle.Datatype) (handle.Handle, error) {
	return handleOf(f.Start(c.describeAccess(file.Explicit, all, offset, buf, count, t)))
}

func (c *call) beginAccess(where file.Positioning, f *handle.File, buf uintptr, count int, t *handle.Datatype) error {
	return f.Begin(c.describeAccess(where, collective, 0, buf, count, t))
}

func (c *call) beginAccessAt(f *handle.File, offset int, buf uintptr, count int, t *handle.Datatype) error {
	return f.Begin(c.describeAccess(file.Explicit, collective, offset, buf, count, t))
}

func (c *call) endAccess(where file.Positioning, f *handle.File, _ uintptr, status *handle.Status) error {
	return storeFileStatus(status)(f.End(c.writes, where))
}
