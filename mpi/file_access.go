package mpi

import (
	"github.com/tutti-mpi/tutti/internal/file"
	"github.com/tutti-mpi/tutti/internal/rt/cpu"
)

// ReadAt fills buf from an offset in the rank's view. It returns how many
// elements it has read: fewer than len(buf), with no error, if the file ends first.
//
//go:noinline
func ReadAt[T any](f *File, buf []T, offset int) (int, error) {
	return f.access("ReadAt", bufferOf(buf), file.Access{Offset: offset, Caller: cpu.Caller()})
}

// WriteAt writes buf at an offset in the rank's view.
//
//go:noinline
func WriteAt[T any](f *File, buf []T, offset int) error {
	_, err := f.access("WriteAt", bufferOf(buf), file.Access{Write: true, Offset: offset, Caller: cpu.Caller()})
	return err
}

// ReadAtAll is a collective [ReadAt], which is much faster where the ranks' views interleave. The
// ranks' buffers may differ in length.
//
//go:noinline
func ReadAtAll[T any](f *File, buf []T, offset int) (int, error) {
	return f.access("ReadAtAll", bufferOf(buf), file.Access{Collective: true, Offset: offset, Caller: cpu.Caller()})
}

// WriteAtAll is a collective [WriteAt], which is much faster where the ranks' views interleave. The
// ranks' buffers may differ in length.
//
//go:noinline
func WriteAtAll[T any](f *File, buf []T, offset int) error {
	_, err := f.access("WriteAtAll", bufferOf(buf), file.Access{Write: true, Collective: true, Offset: offset, Caller: cpu.Caller()})
	return err
}

// IreadAtAll starts a [ReadAtAll]. The request's Status has the count.
//
//go:noinline
func IreadAtAll[T any](f *File, buf []T, offset int) (*Request, error) {
	return f.start("IreadAtAll", bufferOf(buf), file.Access{Collective: true, Offset: offset, Caller: cpu.Caller()})
}

// IwriteAtAll starts a [WriteAtAll]. The caller must not change buf until the request is complete.
//
//go:noinline
func IwriteAtAll[T any](f *File, buf []T, offset int) (*Request, error) {
	return f.start("IwriteAtAll", bufferOf(buf), file.Access{Write: true, Collective: true, Offset: offset, Caller: cpu.Caller()})
}

// WriteShared writes buf at the shared file pointer and advances the pointer, as for a log. It
// waits for no other rank. All ranks must have the same view.
//
//go:noinline
func WriteShared[T any](f *File, buf []T) error {
	_, err := f.access("WriteShared", bufferOf(buf), file.Access{Write: true, Positioning: file.Shared, Caller: cpu.Caller()})
	return err
}

// WriteOrdered is a [WriteShared] by each rank in turn. It is collective.
//
//go:noinline
func WriteOrdered[T any](f *File, buf []T) error {
	_, err := f.access("WriteOrdered", bufferOf(buf), file.Access{Write: true, Collective: true, Positioning: file.Shared, Caller: cpu.Caller()})
	return err
}

func (f *File) access(call string, b buffer, a file.Access) (count int, err error) {
	err = f.call(call, a.Caller, a.Collective, func() error {
		if b.err != nil {
			return b.err
		}
		a.Buffer, a.Binding = b.region(), b.data
		bytes, err := f.file.Do(a)
		count = bytes / max(b.datatype.Size(), 1)
		return err
	})
	return count, err
}

func (f *File) start(call string, b buffer, a file.Access) (*Request, error) {
	r := &Request{envelope: envelope{call: call, mode: collectiveMode}, element: b.element}
	err := f.call(call, a.Caller, true, func() (err error) {
		if b.err != nil {
			return b.err
		}
		r.comm, a.Buffer, a.Binding = f.comm, b.region(), b.data
		r.core, err = f.file.Start(a)
		return err
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}
