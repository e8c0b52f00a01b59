package bind

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/file"
)

// access is a read or a write, on its way to one of the three forms of call.
type access struct {
	f *handle.File
	file.Access
}

func (c *call) reading(f *handle.File, buf uintptr, count int, t *handle.Datatype) access {
	declareBuffer(written, region(buf, count, t))
	return access{f, file.Access{Where: file.Individual, Buffer: region(buf, count, t), Caller: c.Caller, Door: t}}
}

func (c *call) writing(f *handle.File, buf uintptr, count int, t *handle.Datatype) access {
	declareBuffer(read, region(buf, count, t))
	return access{f, file.Access{Where: file.Individual, Write: true, Buffer: region(buf, count, t), Caller: c.Caller, Door: t}}
}

func (a access) at(offset int) access {
	a.Where, a.Offset = file.Explicit, offset
	return a
}

func (a access) shared() access {
	a.Where = file.Shared
	return a
}

func (a access) all() access {
	a.Collective = true
	return a
}

func (a access) do(status *handle.Status) error { return moved(status)(a.f.Do(a.Access)) }
func (a access) start() (handle.Handle, error)  { return handleOf(a.f.Start(a.Access)) }
func (a access) begin() error                   { return a.f.Begin(a.Access) }

// moved returns what stores the outcome of an access. One that fails still tells how far it got.
func moved(status *handle.Status) func(int, error) error {
	return func(bytes int, err error) error {
		status.Set(&core.Status{Source: core.AnySource, Tag: core.AnyTag, Bytes: bytes})
		return err
	}
}

func (c *call) FileRead(f *handle.File, buf uintptr, count int, t *handle.Datatype, status *handle.Status) error {
	return c.reading(f, buf, count, t).do(status)
}

func (c *call) FileReadAll(f *handle.File, buf uintptr, count int, t *handle.Datatype, status *handle.Status) error {
	return c.reading(f, buf, count, t).all().do(status)
}

func (c *call) FileReadShared(f *handle.File, buf uintptr, count int, t *handle.Datatype, status *handle.Status) error {
	return c.reading(f, buf, count, t).shared().do(status)
}

func (c *call) FileReadOrdered(f *handle.File, buf uintptr, count int, t *handle.Datatype, status *handle.Status) error {
	return c.reading(f, buf, count, t).shared().all().do(status)
}

func (c *call) FileReadAt(f *handle.File, offset int, buf uintptr, count int, t *handle.Datatype, status *handle.Status) error {
	return c.reading(f, buf, count, t).at(offset).do(status)
}

func (c *call) FileReadAtAll(f *handle.File, offset int, buf uintptr, count int, t *handle.Datatype, status *handle.Status) error {
	return c.reading(f, buf, count, t).at(offset).all().do(status)
}

func (c *call) FileIread(f *handle.File, buf uintptr, count int, t *handle.Datatype) (handle.Handle, error) {
	return c.reading(f, buf, count, t).start()
}

func (c *call) FileIreadAll(f *handle.File, buf uintptr, count int, t *handle.Datatype) (handle.Handle, error) {
	return c.reading(f, buf, count, t).all().start()
}

func (c *call) FileIreadShared(f *handle.File, buf uintptr, count int, t *handle.Datatype) (handle.Handle, error) {
	return c.reading(f, buf, count, t).shared().start()
}

func (c *call) FileIreadAt(f *handle.File, offset int, buf uintptr, count int, t *handle.Datatype) (handle.Handle, error) {
	return c.reading(f, buf, count, t).at(offset).start()
}

func (c *call) FileIreadAtAll(f *handle.File, offset int, buf uintptr, count int, t *handle.Datatype) (handle.Handle, error) {
	return c.reading(f, buf, count, t).at(offset).all().start()
}

func (c *call) FileReadAllBegin(f *handle.File, buf uintptr, count int, t *handle.Datatype) error {
	return c.reading(f, buf, count, t).all().begin()
}

func (c *call) FileReadOrderedBegin(f *handle.File, buf uintptr, count int, t *handle.Datatype) error {
	return c.reading(f, buf, count, t).shared().all().begin()
}

func (c *call) FileReadAtAllBegin(f *handle.File, offset int, buf uintptr, count int, t *handle.Datatype) error {
	return c.reading(f, buf, count, t).at(offset).all().begin()
}

func (c *call) FileReadAllEnd(f *handle.File, _ uintptr, status *handle.Status) error {
	return moved(status)(f.End(false, file.Individual))
}

func (c *call) FileReadOrderedEnd(f *handle.File, _ uintptr, status *handle.Status) error {
	return moved(status)(f.End(false, file.Shared))
}

func (c *call) FileReadAtAllEnd(f *handle.File, _ uintptr, status *handle.Status) error {
	return moved(status)(f.End(false, file.Explicit))
}

func (c *call) FileWrite(f *handle.File, buf uintptr, count int, t *handle.Datatype, status *handle.Status) error {
	return c.writing(f, buf, count, t).do(status)
}

func (c *call) FileWriteAll(f *handle.File, buf uintptr, count int, t *handle.Datatype, status *handle.Status) error {
	return c.writing(f, buf, count, t).all().do(status)
}

func (c *call) FileWriteShared(f *handle.File, buf uintptr, count int, t *handle.Datatype, status *handle.Status) error {
	return c.writing(f, buf, count, t).shared().do(status)
}

func (c *call) FileWriteOrdered(f *handle.File, buf uintptr, count int, t *handle.Datatype, status *handle.Status) error {
	return c.writing(f, buf, count, t).shared().all().do(status)
}

func (c *call) FileWriteAt(f *handle.File, offset int, buf uintptr, count int, t *handle.Datatype, status *handle.Status) error {
	return c.writing(f, buf, count, t).at(offset).do(status)
}

func (c *call) FileWriteAtAll(f *handle.File, offset int, buf uintptr, count int, t *handle.Datatype, status *handle.Status) error {
	return c.writing(f, buf, count, t).at(offset).all().do(status)
}

func (c *call) FileIwrite(f *handle.File, buf uintptr, count int, t *handle.Datatype) (handle.Handle, error) {
	return c.writing(f, buf, count, t).start()
}

func (c *call) FileIwriteAll(f *handle.File, buf uintptr, count int, t *handle.Datatype) (handle.Handle, error) {
	return c.writing(f, buf, count, t).all().start()
}

func (c *call) FileIwriteShared(f *handle.File, buf uintptr, count int, t *handle.Datatype) (handle.Handle, error) {
	return c.writing(f, buf, count, t).shared().start()
}

func (c *call) FileIwriteAt(f *handle.File, offset int, buf uintptr, count int, t *handle.Datatype) (handle.Handle, error) {
	return c.writing(f, buf, count, t).at(offset).start()
}

func (c *call) FileIwriteAtAll(f *handle.File, offset int, buf uintptr, count int, t *handle.Datatype) (handle.Handle, error) {
	return c.writing(f, buf, count, t).at(offset).all().start()
}

func (c *call) FileWriteAllBegin(f *handle.File, buf uintptr, count int, t *handle.Datatype) error {
	return c.writing(f, buf, count, t).all().begin()
}

func (c *call) FileWriteOrderedBegin(f *handle.File, buf uintptr, count int, t *handle.Datatype) error {
	return c.writing(f, buf, count, t).shared().all().begin()
}

func (c *call) FileWriteAtAllBegin(f *handle.File, offset int, buf uintptr, count int, t *handle.Datatype) error {
	return c.writing(f, buf, count, t).at(offset).all().begin()
}

func (c *call) FileWriteAllEnd(f *handle.File, _ uintptr, status *handle.Status) error {
	return moved(status)(f.End(true, file.Individual))
}

func (c *call) FileWriteOrderedEnd(f *handle.File, _ uintptr, status *handle.Status) error {
	return moved(status)(f.End(true, file.Shared))
}

func (c *call) FileWriteAtAllEnd(f *handle.File, _ uintptr, status *handle.Status) error {
	return moved(status)(f.End(true, file.Explicit))
}
