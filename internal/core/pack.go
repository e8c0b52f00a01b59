package core

import (
	"cmp"
	"runtime"

	"github.com/tutti-mpi/tutti/internal/datarep"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

func checkRepresentation(name string) error {
	if name != "external32" {
		return fault.New(fault.UnsupportedDatarep, "it is %q, and must be \"external32\"", name)
	}
	return nil
}

// ExternalSize returns the bytes that PackExternal makes of count elements.
func ExternalSize(representation string, count int, t *datatype.Type) (int, error) {
	return count * t.ExternalSize(), cmp.Or(checkRepresentation(representation), Region{Addr: 1, Count: count, Type: t}.Check("input"))
}

// PackExternal packs as Region.Pack does, into the representation external32, which all machines share.
func PackExternal(representation string, r Region, packed uintptr, size, position int) (int, error) {
	n, err := r.CheckPacking("input", r.Type.ExternalSize(), packed, size, position)
	if err = cmp.Or(checkRepresentation(representation), err); err == nil && n > 0 {
		err = inPieces(r, func(piece buffer.Buffer, count int, native []byte, external int) error {
			piece.Read(raw.Addr(&native[0]), 0, len(native))
			return datarep.ToExternal32(r.Type, raw.Bytes(packed+uintptr(position+external), count*r.Type.ExternalSize()), native, count)
		})
	}
	if err != nil {
		return position, err
	}
	return position + n, nil
}

// UnpackExternal is the inverse of PackExternal.
func UnpackExternal(representation string, r Region, packed uintptr, size, position int) (int, error) {
	n, err := r.CheckPacking("output", r.Type.ExternalSize(), packed, size, position)
	if err = cmp.Or(checkRepresentation(representation), err); err == nil && n > 0 {
		err = inPieces(r, func(piece buffer.Buffer, count int, native []byte, external int) error {
			datarep.FromExternal32(r.Type, native, raw.Bytes(packed+uintptr(position+external), count*r.Type.ExternalSize()), count)
			piece.Write(raw.Addr(&native[0]), 0, len(native))
			return nil
		})
	}
	return position + n, err
}

// inPieces calls convert for each run of a region's elements. It passes the run, its count, scratch memory for its
// packed bytes, and its offset in external32.
func inPieces(r Region, convert func(piece buffer.Buffer, count int, native []byte, external int) error) error {
	const pieceBytes = 256 << 10
	size := r.Type.Size()
	perPiece := min(max(pieceBytes/size, 1), r.Count)
	memory, addr := buffer.Scratch(perPiece * size)
	defer runtime.KeepAlive(memory)
	for first := 0; first < r.Count; first += perPiece {
		count := min(perPiece, r.Count-first)
		if err := convert(r.Buffer().Part(first*size, count*size), count, raw.Bytes(addr, count*size), first*r.Type.ExternalSize()); err != nil {
			return err
		}
	}
	return nil
}
