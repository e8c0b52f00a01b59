package file

import (
	"encoding/binary"
	"iter"

	"github.com/tutti-mpi/tutti/internal/rt/datatype"
)

// A pieceList tells an aggregator where a rank's pieces lie. A piece is the rank's data within one
// chunk. The list is a sequence of varints, with this for each piece:
//
//	position, n, lo, hi-lo, the size of the strides that follow (in 8 bytes)
//	for each stride: its offset from the previous one, length, count, and step unless the count is 1
type pieceList []byte

func (m pieceList) put(numbers ...int) pieceList {
	for _, n := range numbers {
		m = binary.AppendUvarint(m, uint64(n))
	}
	return m
}

func (m *pieceList) next() int {
	n, size := binary.Uvarint(*m)
	*m = (*m)[size:]
	return int(n)
}

func (m pieceList) add(p viewRange, strides iter.Seq[datatype.Stride]) pieceList {
	m = binary.LittleEndian.AppendUint64(m.put(p.position, p.n, p.lo, p.hi-p.lo), 0)
	start, last := len(m), 0
	for s := range strides {
		m = m.put(s.Off-last, s.Len, s.Count)
		last = s.Off
		if s.Count > 1 {
			m = m.put(s.Step)
		}
	}
	binary.LittleEndian.PutUint64(m[start-8:], uint64(len(m)-start))
	return m
}

// remotePiece is a rank's piece, as its aggregator sees it.
type remotePiece struct {
	viewRange
	rank   int
	layout pieceList
}

// read decodes the list that came from rank, and appends its pieces.
func (m pieceList) read(remote []remotePiece, rank int) []remotePiece {
	for len(m) > 0 {
		r := remotePiece{rank: rank, viewRange: viewRange{position: m.next(), n: m.next(), lo: m.next()}}
		r.hi = r.lo + m.next()
		size := binary.LittleEndian.Uint64(m)
		r.layout, m = m[8:][:size], m[8+size:]
		remote = append(remote, r)
	}
	return remote
}

// strides lists where the piece lies, relative to the file offset from.
func (r remotePiece) strides(from int) iter.Seq[datatype.Stride] {
	return func(yield func(datatype.Stride) bool) {
		for m, s := r.layout, (datatype.Stride{Off: r.lo - from}); len(m) > 0; {
			s.Off, s.Len, s.Count = s.Off+m.next(), m.next(), m.next()
			if s.Count > 1 {
				s.Step = m.next()
			}
			if !yield(s) {
				return
			}
		}
	}
}
